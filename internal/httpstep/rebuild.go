package httpstep

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

// rebuildChunkSize limits the jobs of one transaction, so that it does not block saves.
const rebuildChunkSize = 500

// EnqueueRebuild makes the named step run for every product, at low priority, and returns the number of products.
// It uses each product's own job, so that a call cannot overtake that of a later save.
func (s *Service) EnqueueRebuild(ctx context.Context, stepName string) (productCount int, err error) {
	if s.endpoints[product.PostprocessKind][stepName] == nil {
		var names []string
		for _, step := range s.file.Steps {
			names = append(names, step.Name)
		}
		return 0, newUndeclaredError("step", stepName, names, validation.CodeUndeclaredStep, validation.CodeNoSteps)
	}
	requestedAt := s.DB.Now()
	for page, err := range s.Catalog.ReadLookupKeyPages(ctx) {
		if err != nil {
			return productCount, err
		}
		for chunk := range slices.Chunk(page, rebuildChunkSize) {
			if err := s.enqueueRebuildChunk(ctx, chunk, stepName, requestedAt); err != nil {
				return productCount, fmt.Errorf("enqueue the rebuild of step %s: %w", stepName, err)
			}
			productCount += len(chunk)
		}
	}
	return productCount, nil
}

func (s *Service) enqueueRebuildChunk(
	ctx context.Context, products []product.LookupKeys, stepName string, requestedAt database.Time,
) error {
	ids := make([]int64, len(products))
	requests := make([]jobs.Request, len(products))
	for i, p := range products {
		ids[i] = p.ID
		requests[i] = jobs.Request{
			Kind: product.PostprocessKind, Key: p.ID, Priority: jobs.PriorityLow, Source: jobs.SourceRebuild,
		}
	}
	return s.DB.Write(ctx, func(tx *database.Tx) error {
		s.Queue.Enqueue(tx, requests...)
		return writeRebuilds(ctx, tx, ids, stepName, requestedAt)
	})
}

// findRebuild returns the pending rebuild of the named step for a product, or nil.
func (s *Service) findRebuild(ctx context.Context, productID int64, stepName string) (*rebuildRow, error) {
	rows, err := s.rebuildBatcher.Do(ctx, productID)
	index := slices.IndexFunc(rows, func(row rebuildRow) bool { return row.Step == stepName })
	if index < 0 {
		return nil, err
	}
	return &rows[index], nil
}
