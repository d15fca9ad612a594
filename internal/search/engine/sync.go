package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"aftersave/jobs"
)

const (
	batchTimeout = 4 * time.Minute
	// loadChunkSize limits the number of products in memory, because their descriptions can be long.
	loadChunkSize = 256
	// maxRequestBytes is exceeded by at most one chunk.
	maxRequestBytes = 16 << 20
	// lateWriteDelay is how long a request that has timed out is assumed to be on its way.
	lateWriteDelay = time.Minute
	enqueueTimeout = 5 * time.Second
)

// syncProducts makes the documents of ids equal to the current products. Its first result holds the errors
// of single documents, by id. It calls onWritten with each document that the engine has applied.
func (e *Engine) syncProducts(ctx context.Context, ids []int64, onWritten func(document)) (map[string]error, error) {
	documentErrs := map[string]error{}
	for len(ids) > 0 {
		readAt := e.DB.Now()
		documents, err := e.loadDocuments(ctx, ids)
		if err != nil {
			return nil, err
		}
		writtenIDs := ids[:len(documents)]
		ids = ids[len(documents):]
		requestErrs, err := e.client.writeDocuments(ctx, documents, readAt)
		if mayApplyLater(err) {
			return nil, errors.Join(e.wrapError(err), e.enqueueRepairs(ctx, writtenIDs, lateWriteDelay))
		}
		if err != nil {
			return nil, e.wrapError(err)
		}
		maps.Copy(documentErrs, requestErrs)
		if err := e.repairOutdatedWrites(ctx, writtenIDs, documents); err != nil {
			return nil, err
		}
		for _, written := range documents {
			if requestErrs[written.id] == nil {
				onWritten(written)
			}
		}
	}
	return documentErrs, nil
}

// loadDocuments returns a document for each of a prefix of ids, which ends when the bodies reach maxRequestBytes.
func (e *Engine) loadDocuments(ctx context.Context, ids []int64) ([]document, error) {
	var documents []document
	byteCount := 0
	for chunk := range slices.Chunk(ids, loadChunkSize) {
		products, err := e.Catalog.LoadProducts(ctx, chunk)
		if err != nil {
			return nil, err
		}
		bodiesByID := make(map[int64][]byte, len(products))
		for i := range products {
			if !products[i].Visible() {
				continue
			}
			bodiesByID[products[i].ID], err = e.EncodeDocument(&products[i])
			if err != nil {
				return nil, fmt.Errorf("encode product %d: %w", products[i].ID, err)
			}
		}
		for _, id := range chunk {
			documents = append(documents, document{id: formatID(id), body: bodiesByID[id]})
			byteCount += len(bodiesByID[id])
		}
		if byteCount >= maxRequestBytes {
			break
		}
	}
	return documents, nil
}

// repairOutdatedWrites enqueues a repair of each product of ids that has changed since it was read as written.
// The write of that change may have reached the engine first.
func (e *Engine) repairOutdatedWrites(ctx context.Context, ids []int64, written []document) error {
	current, err := e.loadDocuments(ctx, ids)
	if err != nil {
		return errors.Join(err, e.enqueueRepairs(ctx, ids, 0))
	}
	var outdatedIDs []int64
	for i, id := range ids {
		if i >= len(current) || !bytes.Equal(current[i].body, written[i].body) {
			outdatedIDs = append(outdatedIDs, id)
		}
	}
	return e.enqueueRepairs(ctx, outdatedIDs, 0)
}

// enqueueRepairs also works after ctx has ended.
func (e *Engine) enqueueRepairs(ctx context.Context, ids []int64, delay time.Duration) error {
	if len(ids) == 0 {
		return nil
	}
	requests := make([]jobs.Request, len(ids))
	for i, id := range ids {
		requests[i] = jobs.Request{
			Kind: RepairKind, Key: id, Priority: jobs.PriorityLow, Source: jobs.SourceRebuild, Delay: delay,
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), enqueueTimeout)
	defer cancel()
	return e.Queue.EnqueueAndCommit(ctx, requests...)
}
