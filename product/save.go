package product

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// Save validates change, and commits it together with the product's post-processing job. Concurrent calls share
// one transaction. A rejected change stores nothing, and its reason is both the error and Result.Err.
func (c *Catalog) Save(ctx context.Context, change Change) (Result, error) {
	validated := c.validateChange(change)
	if validated.validationErr != nil {
		return Result{Err: validated.validationErr}, validated.validationErr
	}
	result, err := c.commitWithRetry(func() (Result, error) {
		return c.saveBatcher.Do(ctx, validated) // The batcher calls saveBatch.
	})
	if err != nil {
		return Result{}, err
	}
	return result, result.Err
}

// saveBatch does all the work that precedes the response to a save, and returns one Result for each of changes.
// The rest is done by the jobs that it enqueues, whose steps package pipeline lists.
func (c *Catalog) saveBatch(ctx context.Context, tx *database.Tx, changes []*validatedChange) ([]Result, error) {
	// 1. Read and lock the products that the changes refer to.
	set, err := c.loadWorkingSet(ctx, tx, tx.ForUpdate(), changes)
	if err != nil {
		return nil, fmt.Errorf("load products to save: %w", err)
	}
	// 2. Apply or reject each change, in memory.
	results := set.applyChanges(changes)
	// 3. Write the categories, products, images, change records and idempotency keys.
	if err := c.writeWorkingSet(ctx, tx, set); err != nil {
		return nil, err
	}
	// 4. Enqueue one post-processing job for each modified product, in the same transaction.
	c.queue.Enqueue(tx, set.buildJobRequests(c.db.Now())...)
	// 5. Request a recount of the categories, which a burst of saves shares.
	if set.needsRecount {
		tx.AfterCommit(c.recountTrigger.RequestRun)
	}
	return results, nil
}

// SaveAll saves changes in order, in one transaction. A rejected change has its reason in Result.Err, and does not
// affect the others. Unless it is nil, beforeCommit runs at the end of each attempt of that transaction.
func (c *Catalog) SaveAll(
	ctx context.Context, changes []Change, beforeCommit func(*database.Tx, []Result) error,
) ([]Result, error) {
	validated := c.validateChanges(changes)
	return c.commitWithRetry(func() ([]Result, error) {
		var results []Result
		err := c.db.Write(ctx, func(tx *database.Tx) (err error) {
			results, err = c.saveBatch(ctx, tx, validated)
			if err != nil || beforeCommit == nil {
				return err
			}
			return beforeCommit(tx, results)
		})
		if err != nil {
			return nil, err
		}
		return results, nil
	})
}

// DryRun returns the results that SaveAll would return, and writes nothing. New products have the id 0.
func (c *Catalog) DryRun(ctx context.Context, changes []Change) ([]Result, error) {
	validated := c.validateChanges(changes)
	set, err := c.loadWorkingSet(ctx, c.db, noLock, validated)
	if err != nil {
		return nil, fmt.Errorf("load products for a dry run: %w", err)
	}
	return set.applyChanges(validated), nil
}

// commitWithRetry calls commit again after a duplicate key error, which means that another process has inserted
// the same external id or idempotency key concurrently. The next attempt reads that process's row.
func (c *Catalog) commitWithRetry[T any](commit func() (T, error)) (T, error) {
	const maxAttempts = 20
	result, err := commit()
	for attemptCount := 1; attemptCount < maxAttempts && database.IsDuplicateKey(err); attemptCount++ {
		result, err = commit()
	}
	if database.IsUnavailable(err) {
		// The transaction may have committed before the connection failed.
		c.recountTrigger.RequestRun()
	}
	return result, err
}
