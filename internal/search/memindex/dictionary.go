package memindex

import "hash/maphash"

// termID is the index of a term in its dictionary.
type termID uint32

// dictionary assigns consecutive ids to strings. It is an open-addressing hash table without pointers, which takes
// a third of the memory of a map, and which the garbage collector does not scan.
type dictionary struct {
	seed maphash.Seed
	// The term with id i is text[offsets[i]:offsets[i+1]].
	text    []byte
	offsets []uint32
	// Each slot holds an id plus 1, or 0 if it is free. The length is a power of two.
	slots []termID
}

func newDictionary() dictionary {
	return dictionary{seed: maphash.MakeSeed(), offsets: []uint32{0}, slots: make([]termID, 16)}
}

func (d *dictionary) countTerms() int { return len(d.offsets) - 1 }

// getTerm returns bytes that the caller must not modify.
func (d *dictionary) getTerm(id termID) []byte { return d.text[d.offsets[id]:d.offsets[id+1]] }

// findSlot returns the slot that holds term, or else the free slot in which it belongs.
func (d *dictionary) findSlot(term string) *termID {
	mask := uint64(len(d.slots) - 1)
	for i := maphash.String(d.seed, term); ; i++ {
		slot := &d.slots[i&mask]
		if *slot == 0 || string(d.getTerm(*slot-1)) == term {
			return slot
		}
	}
}

func (d *dictionary) findTerm(term string) (id termID, exists bool) {
	slot := *d.findSlot(term)
	return slot - 1, slot != 0
}

// addTerm returns the id of term, and whether this call assigned it.
func (d *dictionary) addTerm(term string) (id termID, isNew bool) {
	slot := d.findSlot(term)
	if *slot != 0 {
		return *slot - 1, false
	}
	id = termID(d.countTerms())
	*slot = id + 1
	d.text = append(d.text, term...)
	d.offsets = append(d.offsets, uint32(len(d.text)))
	if 2*d.countTerms() > len(d.slots) {
		d.growSlots()
	}
	return id, true
}

func (d *dictionary) growSlots() {
	d.slots = make([]termID, 2*len(d.slots))
	mask := uint64(len(d.slots) - 1)
	for id := range termID(d.countTerms()) {
		i := maphash.Bytes(d.seed, d.getTerm(id))
		for d.slots[i&mask] != 0 {
			i++
		}
		d.slots[i&mask] = id + 1
	}
}
