package product

import (
	"context"
	"fmt"

	"aftersave/internal/database"
	"aftersave/internal/updatelog"
)

// writeWorkingSet stores the modified entries of set, and copies the generated ids into its results.
func (c *Catalog) writeWorkingSet(ctx context.Context, tx *database.Tx, set *workingSet) error {
	entries := set.listModifiedEntries()
	categoryIDs, err := c.assignCategoryIDs(ctx, tx, entries)
	if err != nil {
		return fmt.Errorf("write categories: %w", err)
	}
	if err := writeProducts(ctx, tx, entries); err != nil {
		return fmt.Errorf("write products: %w", err)
	}
	set.copyIDsToResults()
	if err := writeOtherCategories(ctx, tx, entries, categoryIDs); err != nil {
		return fmt.Errorf("write the categories of products: %w", err)
	}
	if err := verifyAcquiredIDs(ctx, tx, entries); err != nil {
		return fmt.Errorf("verify acquired external ids: %w", err)
	}
	if err := writeReleasedIDs(ctx, tx, set); err != nil {
		return fmt.Errorf("write released external ids: %w", err)
	}
	if err := writeImages(ctx, tx, entries); err != nil {
		return fmt.Errorf("write images: %w", err)
	}
	if err := writeChangeRecords(ctx, tx, set); err != nil {
		return fmt.Errorf("write change records: %w", err)
	}
	if err := writeIdempotencyRecords(ctx, tx, set); err != nil {
		return fmt.Errorf("write idempotency keys: %w", err)
	}
	modifiedIDs := make([]int64, len(entries))
	for i, e := range entries {
		modifiedIDs[i] = e.current.ID
	}
	return updatelog.Append(ctx, tx, c.db.Now(), modifiedIDs)
}

func (set *workingSet) listModifiedEntries() []*entry {
	var modified []*entry
	for _, e := range set.entries {
		if e.stored == nil || e.stored.Version != e.current.Version {
			modified = append(modified, e)
		}
	}
	return modified
}

// assignCategoryIDs sets the CategoryID of each of entries, and creates the categories that do not exist.
// It returns the ids of all their categories by path.
func (c *Catalog) assignCategoryIDs(ctx context.Context, tx *database.Tx, entries []*entry) (map[string]int64, error) {
	var paths []string
	for _, e := range entries {
		paths = append(paths, e.current.Categories...)
	}
	idsByPath, err := c.categoryCache.getOrCreateIDs(ctx, tx, paths)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		e.current.CategoryID = idsByPath[e.current.Category]
	}
	return idsByPath, nil
}

func (set *workingSet) copyIDsToResults() {
	for _, accepted := range set.acceptedChanges {
		final := &accepted.entry.current
		returned := &accepted.result.Product
		returned.ID = final.ID
		// A later change of the batch may have moved the product to another category.
		if returned.Category == final.Category {
			returned.CategoryID = final.CategoryID
		}
	}
}
