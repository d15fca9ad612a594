package memindex

import (
	"encoding/binary"
	"slices"
)

// docNumber is the position of a document in the columns of an Index.
type docNumber = uint32

// fieldRank says how important the field is in which a term occurs.
type fieldRank uint8

const (
	rankDescription fieldRank = 1 + iota
	rankKeyword
	rankName
	rankBits = 2
)

// posting is a document number, followed by a fieldRank. It is never 0.
type posting uint32

func newPosting(doc docNumber, rank fieldRank) posting { return posting(doc<<rankBits | uint32(rank)) }

func (p posting) getDoc() docNumber  { return docNumber(p >> rankBits) }
func (p posting) getRank() fieldRank { return fieldRank(p & (1<<rankBits - 1)) }

// invertedIndex holds a sorted list of postings for each term of a dictionary. No list is empty after an update.
type invertedIndex struct {
	dictionary
	heads []listHead
	// Each block holds the differences between the postings of one list, as varints. Block 0 is unused.
	blocks [][]byte
}

// listHead describes one list. Most terms occur in one document, and have no block.
type listHead struct {
	last       posting
	blockIndex uint32
}

func newInvertedIndex() invertedIndex {
	return invertedIndex{dictionary: newDictionary(), blocks: [][]byte{nil}}
}

// addTerm gives a new term an empty list.
func (x *invertedIndex) addTerm(term string) (id termID, isNew bool) {
	id, isNew = x.dictionary.addTerm(term)
	if isNew {
		x.heads = append(x.heads, listHead{})
	}
	return id, isNew
}

// addPosting appends p to the list of id, unless that already has its document. Documents must come in order.
func (x *invertedIndex) addPosting(id termID, p posting) {
	head := &x.heads[id]
	if head.last == 0 {
		head.last = p
		return
	}
	if head.last.getDoc() == p.getDoc() {
		return
	}
	if head.blockIndex == 0 {
		head.blockIndex = uint32(len(x.blocks))
		x.blocks = append(x.blocks, binary.AppendUvarint(nil, uint64(head.last)))
	}
	block := &x.blocks[head.blockIndex]
	difference := p - head.last
	for ; difference >= 0x80; difference >>= 7 {
		*block = append(*block, byte(difference)|0x80)
	}
	*block = append(*block, byte(difference))
	head.last = p
}

// measureList returns the encoded size of the list of id, which is 0 for a single posting.
func (x *invertedIndex) measureList(id termID) int { return len(x.blocks[x.heads[id].blockIndex]) }

// appendPostings appends the list of id to postings.
func (x *invertedIndex) appendPostings(postings []posting, id termID) []posting {
	head := x.heads[id]
	if head.blockIndex == 0 {
		return append(postings, head.last)
	}
	block := x.blocks[head.blockIndex]
	postings = slices.Grow(postings, len(block))
	var current posting
	shift := 0
	for _, encoded := range block {
		current += posting(encoded&0x7f) << (shift & 31)
		shift += 7
		if encoded < 0x80 {
			postings = append(postings, current)
			shift = 0
		}
	}
	return postings
}

// intersectPostings reduces candidates to the documents that are also in other, with the lower of the two ranks.
// Both must be sorted. It takes time in proportion to candidates, so that should be the shorter.
func intersectPostings(candidates, other []posting) []posting {
	kept := candidates[:0]
	for _, candidate := range candidates {
		other = skipPostings(other, newPosting(candidate.getDoc(), 0))
		if len(other) == 0 {
			break
		}
		if other[0].getDoc() == candidate.getDoc() {
			kept = append(kept, min(candidate, other[0]))
		}
	}
	return kept
}

// skipPostings returns the suffix of sorted that starts at or after target, by exponential search.
func skipPostings(sorted []posting, target posting) []posting {
	step := 1
	for step < len(sorted) && sorted[step] < target {
		sorted = sorted[step:]
		step *= 2
	}
	index, _ := slices.BinarySearch(sorted[:min(step, len(sorted))], target)
	return sorted[index:]
}
