package memindex

import (
	"math/bits"

	"github.com/bits-and-blooms/bitset"
)

// rankSet is a set of documents with a fieldRank for each. Element i has, at the index of each rank, one bit for each
// of the 64 documents from 64*i. A document may be added with several ranks, of which the highest counts.
type rankSet struct {
	blocks [][1 << rankBits]uint64
	// isUsed is false while all of blocks is zero.
	isUsed bool
}

func (s *rankSet) addPostings(postings []posting) {
	blocks := s.blocks
	for _, p := range postings {
		blocks[p.getDoc()/64][p.getRank()] |= 1 << (p.getDoc() % 64)
	}
	s.isUsed = s.isUsed || len(postings) > 0
}

// addList is addPostings for a list of index. It decodes in the same loop, because searches spend most time here.
func (s *rankSet) addList(index *invertedIndex, id termID) {
	head := index.heads[id]
	if head.blockIndex == 0 {
		s.addPostings([]posting{head.last})
		return
	}
	s.isUsed = true
	blocks := s.blocks
	encoded := index.blocks[head.blockIndex]
	var p posting
	for i := 0; i < len(encoded); i++ {
		// Differences of one and of two bytes alternate unpredictably, so both take the same path.
		first := posting(encoded[i])
		hasSecond := first >> 7
		i += int(hasSecond)
		last := posting(encoded[i])
		p += first&0x7f + (last&0x7f)<<7&-hasSecond
		for shift := 14; last >= 0x80; shift += 7 {
			i++
			last = posting(encoded[i])
			p += (last & 0x7f) << (shift & 31)
		}
		blocks[p.getDoc()/64][p.getRank()] |= 1 << (p.getDoc() % 64)
	}
}

// getMembers returns the bits of the documents in block i.
func (s *rankSet) getMembers(i int) uint64 {
	block := &s.blocks[i]
	return block[rankDescription] | block[rankKeyword] | block[rankName]
}

// countMembers returns the number of documents that are also in mask.
func (s *rankSet) countMembers(mask *bitset.BitSet) int {
	if !s.isUsed {
		return 0
	}
	count := 0
	for i, word := range mask.Words() {
		count += bits.OnesCount64(s.getMembers(i) & word)
	}
	return count
}

// visitMembers calls visit for each document that is also in mask, with its highest rank.
func (s *rankSet) visitMembers(mask *bitset.BitSet, visit func(posting)) {
	for i, word := range mask.Words() {
		for members := s.getMembers(i) & word; members != 0; members &= members - 1 {
			offset := bits.TrailingZeros64(members)
			rank := rankDescription
			if s.blocks[i][rankName]>>offset&1 != 0 {
				rank = rankName
			} else if s.blocks[i][rankKeyword]>>offset&1 != 0 {
				rank = rankKeyword
			}
			visit(newPosting(docNumber(64*i+offset), rank))
		}
	}
}

func (s *rankSet) removeAll() {
	if s.isUsed {
		clear(s.blocks)
		s.isUsed = false
	}
}
