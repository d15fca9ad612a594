package search

import (
	"context"
	"slices"
	"time"

	"aftersave/internal/search/memindex"
	"aftersave/internal/search/text"
	"aftersave/internal/updatelog"
	"aftersave/product"
)

const (
	// statePageSize is the number of products that one query reads.
	statePageSize = 4096
	// These timeouts end the wait for a connection that will never respond, which would block every list and search.
	logReadTimeout  = 5 * time.Second
	pageReadTimeout = 30 * time.Second
)

// replica is an in-memory index, with its position in the update log. Only its memory is safe for concurrent use.
type replica struct {
	index  *Index
	memory *memindex.Index
	cursor *updatelog.Cursor
	// pendingIDs holds the ids that were read from the log and are not applied yet, possibly with duplicates.
	pendingIDs []int64
	// undecodableIDs holds the products whose stored document is of another format, as after an upgrade.
	undecodableIDs []int64
}

// loadReplica reads every product.
func (x *Index) loadReplica(ctx context.Context) (*replica, error) {
	// The cursor comes first, so that it reports each change that the scan could miss.
	openCtx, cancel := context.WithTimeout(ctx, logReadTimeout)
	defer cancel()
	cursor, err := updatelog.OpenCursor(openCtx, x.db)
	if err != nil {
		return nil, err
	}
	r := &replica{index: x, memory: memindex.New(), cursor: cursor, pendingIDs: []int64{synonymsUpdateID}}
	writer := startDocumentWriter(r.memory)
	defer writer.close()
	for afterID := int64(0); ; {
		ids, err := r.copyProducts(ctx, writer, func(ctx context.Context, visit func(productState)) error {
			return scanStatesAfter(ctx, x.db, afterID, statePageSize, visit)
		})
		if err != nil {
			return nil, err
		}
		if len(ids) < statePageSize {
			return r, nil
		}
		afterID = ids[len(ids)-1]
	}
}

// readLog adds the new ids of the update log to r.pendingIDs, and returns their number.
func (r *replica) readLog(ctx context.Context) (idCount int, err error) {
	ctx, cancel := context.WithTimeout(ctx, logReadTimeout)
	defer cancel()
	err = r.cursor.ReadUpdates(ctx, func(ids []int64) {
		if len(r.pendingIDs)+len(ids) > cap(r.pendingIDs) {
			r.compactPendingIDs()
			r.pendingIDs = slices.Grow(r.pendingIDs, len(r.pendingIDs))
		}
		r.pendingIDs = append(r.pendingIDs, ids...)
		idCount += len(ids)
	})
	return idCount, err
}

func (r *replica) compactPendingIDs() {
	slices.Sort(r.pendingIDs)
	r.pendingIDs = slices.Compact(r.pendingIDs)
}

// applyPendingIDs reads the current state of r.pendingIDs. After an error, the next call resumes the work.
func (r *replica) applyPendingIDs(ctx context.Context) error {
	if len(r.pendingIDs) == 0 {
		return nil
	}
	r.compactPendingIDs()
	if r.pendingIDs[0] == synonymsUpdateID {
		if err := r.copySynonyms(ctx); err != nil {
			return err
		}
		r.pendingIDs = r.pendingIDs[1:]
	}
	writer := startDocumentWriter(r.memory)
	defer writer.close()
	for ids := range slices.Chunk(r.pendingIDs, statePageSize) {
		existingIDs, err := r.copyProducts(ctx, writer, func(ctx context.Context, visit func(productState)) error {
			return scanStatesByID(ctx, r.index.db, ids, visit)
		})
		if err != nil {
			return err
		}
		slices.Sort(existingIDs)
		r.memory.DeleteDocuments(slices.DeleteFunc(slices.Clone(ids), func(id int64) bool {
			_, exists := slices.BinarySearch(existingIDs, id)
			return exists
		}))
		r.pendingIDs = r.pendingIDs[len(ids):]
	}
	r.pendingIDs = nil
	return nil
}

func (r *replica) copySynonyms(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, logReadTimeout)
	defer cancel()
	sets, err := r.index.ReadSynonyms(ctx)
	if err == nil {
		r.memory.SetSynonyms(sets)
	}
	return err
}

// copyProducts writes the document of each product that scan visits, and returns their ids.
func (r *replica) copyProducts(
	ctx context.Context, writer *documentWriter, scan func(context.Context, func(productState)) error,
) ([]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, pageReadTimeout)
	defer cancel()
	var ids, unindexedIDs []int64
	unindexedByID := map[int64]productState{}
	err := scan(ctx, func(state productState) {
		ids = append(ids, state.id)
		document, err := memindex.DecodeDocument(state.document.String)
		if err != nil && state.document.Valid {
			r.undecodableIDs = append(r.undecodableIDs, state.id)
		}
		if err != nil || !state.isIndexed {
			unindexedIDs = append(unindexedIDs, state.id)
			unindexedByID[state.id] = state
			return
		}
		document.ID = state.id
		document.Popularity = state.popularity
		writer.addDocument(document)
	})
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(unindexedIDs, productBatchSize) {
		// The stream omits a product that was deleted since the scan. The next read of the log reports that.
		for p, err := range r.index.catalog.StreamProducts(ctx, chunk) {
			if err != nil {
				return nil, err
			}
			writer.addDocument(buildUnindexedDocument(&p, unindexedByID[p.ID]))
		}
	}
	return ids, nil
}

// buildUnindexedDocument returns the document of a product whose index step has not run since its last save. Lists and
// filters use its current values. Search finds it only by the words that were indexed and that it still has, so that
// no product is found before its thumbnails exist.
func buildUnindexedDocument(p *product.Product, state productState) memindex.Document {
	document := buildDocument(p)
	if !state.document.Valid {
		return document
	}
	current := text.BuildIndexedText(ExtractFields(p))
	indexed, err := memindex.DecodeDocument(state.document.String)
	if err != nil {
		document.Text = current
	} else if indexed.IsPublished || !document.IsPublished {
		document.Text = indexed.Text.Intersect(current)
	}
	return document
}
