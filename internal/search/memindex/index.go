// Package memindex is an in-memory index of products for lists and search: relevance, filters, facets and groups.
// It does no I/O. Start reading at Index.FindProducts.
//
// Documents are appended. A product whose text or labels change gets a new document, and its old one stays as garbage
// until the owner replaces the index; see Index.NeedsCompaction.
package memindex

import (
	"runtime"
	"sync"

	"github.com/bits-and-blooms/bitset"
	"github.com/zeebo/xxh3"
)

const (
	// maxConcurrentQueries limits the memory of the per-query arrays, which have one element for each document.
	maxConcurrentQueries = 8
	// minCompactedGarbage keeps a small index from being replaced after a few edits.
	minCompactedGarbage = 20_000
)

// Index is safe for concurrent use.
type Index struct {
	mutex    sync.RWMutex
	docsByID map[int64]docNumber
	columns
	// A document is live if it is in published or in drafts.
	published, drafts, inStock bitset.BitSet

	text     textIndex
	synonyms synonymTable
	// filters holds the postings of folded labels, external ids and groups.
	filters invertedIndex
	// labels holds labels as they are written. foldedLabelIDs maps each to its term in filters.
	labels         dictionary
	foldedLabelIDs []termID
	// The labels of document i are docLabelIDs[docLabelOffsets[i]:docLabelOffsets[i+1]].
	docLabelIDs     []termID
	docLabelOffsets []uint32

	querySlots   chan struct{}
	scratchPool  sync.Pool
	encodeBuffer []byte
}

// columns holds one element for each document in each slice.
type columns struct {
	ids, createdAts, popularities, amounts []int64
	decimalCounts, nameLengths             []uint8
	nameHashes                             []uint32
	termHashes                             []uint64
	// nextVariants links the documents of each group in a cycle.
	nextVariants []docNumber
}

// New returns an empty index.
func New() *Index {
	return &Index{
		docsByID:        map[int64]docNumber{},
		text:            textIndex{tokens: newInvertedIndex(), pairs: newInvertedIndex()},
		filters:         newInvertedIndex(),
		labels:          newDictionary(),
		docLabelOffsets: []uint32{0},
		querySlots:      make(chan struct{}, min(runtime.GOMAXPROCS(0), maxConcurrentQueries)),
		scratchPool:     sync.Pool{New: func() any { return &scratch{} }},
	}
}

// PutDocuments adds documents, each of which replaces the one with the same ID.
func (x *Index) PutDocuments(documents []Document) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	firstDoc := docNumber(len(x.ids))
	var appended []*Document
	for i := range documents {
		if x.putDocument(&documents[i]) {
			appended = append(appended, &documents[i])
		}
	}
	var passes sync.WaitGroup
	passes.Go(func() { x.text.addTexts(firstDoc, appended) })
	for i, d := range appended {
		x.addFilterTerms(firstDoc+docNumber(i), d)
	}
	passes.Wait()
}

// DeleteDocuments removes the documents of those ids that have one.
func (x *Index) DeleteDocuments(ids []int64) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	for _, id := range ids {
		x.deleteDocument(id)
	}
}

// NeedsCompaction reports whether over a third of the documents are garbage.
func (x *Index) NeedsCompaction() bool {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return len(x.ids)-len(x.docsByID) > max(len(x.docsByID)/2, minCompactedGarbage)
}

func (x *Index) deleteDocument(id int64) {
	if doc, exists := x.docsByID[id]; exists {
		x.published.Clear(uint(doc))
		x.drafts.Clear(uint(doc))
		delete(x.docsByID, id)
	}
}

// putDocument sets the columns of d, and reports whether it appended a document, whose postings the caller must add.
func (x *Index) putDocument(d *Document) (isAppended bool) {
	x.encodeBuffer = d.appendTerms(x.encodeBuffer[:0])
	termHash := xxh3.Hash(x.encodeBuffer)
	doc, exists := x.docsByID[d.ID]
	if exists && x.termHashes[doc] != termHash {
		x.deleteDocument(d.ID)
		exists = false
	}
	if !exists {
		doc = x.appendDocument(d, termHash)
	}
	x.createdAts[doc] = d.CreatedAt
	x.popularities[doc] = d.Popularity
	x.amounts[doc] = d.Price.Amount
	x.decimalCounts[doc] = d.Price.DecimalCount
	x.nameLengths[doc] = d.Text.NameLength
	x.nameHashes[doc] = d.Text.NameHash
	x.published.SetTo(uint(doc), d.IsPublished)
	x.drafts.SetTo(uint(doc), !d.IsPublished)
	x.inStock.SetTo(uint(doc), d.IsInStock)
	return !exists
}

// appendDocument extends every column.
func (x *Index) appendDocument(d *Document, termHash uint64) docNumber {
	doc := docNumber(len(x.ids))
	x.docsByID[d.ID] = doc
	x.ids = append(x.ids, d.ID)
	x.termHashes = append(x.termHashes, termHash)
	x.nextVariants = append(x.nextVariants, doc)
	x.createdAts = append(x.createdAts, 0)
	x.popularities = append(x.popularities, 0)
	x.amounts = append(x.amounts, 0)
	x.decimalCounts = append(x.decimalCounts, 0)
	x.nameLengths = append(x.nameLengths, 0)
	x.nameHashes = append(x.nameHashes, 0)
	return doc
}

func (x *Index) addFilterTerms(doc docNumber, d *Document) {
	x.addLabels(doc, d.Labels)
	if d.ExternalID != "" {
		id, _ := x.filters.addTerm(string(NewLabel(kindExternalID, d.ExternalID)))
		x.filters.addPosting(id, newPosting(doc, rankKeyword))
	}
	if d.GroupID != "" {
		x.addToGroup(doc, d.GroupID)
	}
}

func (x *Index) addLabels(doc docNumber, labels []Label) {
	for _, label := range labels {
		id, isNew := x.labels.addTerm(string(label))
		if isNew {
			foldedID, _ := x.filters.addTerm(string(label.Fold()))
			x.foldedLabelIDs = append(x.foldedLabelIDs, foldedID)
		}
		x.filters.addPosting(x.foldedLabelIDs[id], newPosting(doc, rankKeyword))
		x.docLabelIDs = append(x.docLabelIDs, id)
	}
	x.docLabelOffsets = append(x.docLabelOffsets, uint32(len(x.docLabelIDs)))
}

func (x *Index) addToGroup(doc docNumber, groupID string) {
	id, isNew := x.filters.addTerm(string(NewLabel(kindGroup, groupID)))
	if !isNew {
		previous := x.filters.heads[id].last.getDoc()
		x.nextVariants[doc] = x.nextVariants[previous]
		x.nextVariants[previous] = doc
	}
	x.filters.addPosting(id, newPosting(doc, rankKeyword))
}

func (x *Index) getPrice(doc docNumber) Price {
	return Price{Amount: x.amounts[doc], DecimalCount: x.decimalCounts[doc]}
}

// CountProducts returns the number of products, including drafts.
func (x *Index) CountProducts() int {
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	return len(x.docsByID)
}
