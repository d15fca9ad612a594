package product

import (
	"context"
	"maps"
	"slices"
	"sync"

	"aftersave/internal/database"
)

// categoryCache maps between category ids and paths. It needs no invalidation, even with several processes,
// because a category's row is never deleted and its path never changes.
type categoryCache struct {
	idsByPath sync.Map
	pathsByID sync.Map
}

func (cache *categoryCache) addCategory(category Category) {
	cache.idsByPath.Store(category.Path, category.ID)
	cache.pathsByID.Store(category.ID, category.Path)
}

// getOrCreateIDs returns the id of each of paths. It creates the missing categories and their ancestors.
func (cache *categoryCache) getOrCreateIDs(
	ctx context.Context, tx *database.Tx, paths []string,
) (map[string]int64, error) {
	idsByPath := map[string]int64{}
	uncachedPaths := map[string]bool{}
	for _, path := range paths {
		if id, isCached := cache.idsByPath.Load(path); isCached {
			idsByPath[path] = id.(int64)
			continue
		}
		for ancestor := range IterateAncestorPaths(path) {
			uncachedPaths[ancestor] = true
		}
	}
	categories, err := insertMissingCategories(ctx, tx, slices.Sorted(maps.Keys(uncachedPaths)))
	if err != nil {
		return nil, err
	}
	for _, category := range categories {
		idsByPath[category.Path] = category.ID
		// A rollback would invalidate the id.
		tx.AfterCommit(func() { cache.addCategory(category) })
	}
	return idsByPath, nil
}

// fillPaths sets the Category of each of products from its CategoryID, and its Categories if it has only one.
func (cache *categoryCache) fillPaths(ctx context.Context, reader database.Reader, products []Product) error {
	var uncachedIDs []int64
	for i := range products {
		if _, isCached := cache.pathsByID.Load(products[i].CategoryID); !isCached {
			uncachedIDs = appendNonZero(uncachedIDs, products[i].CategoryID)
		}
	}
	categories, err := readCategoryPaths(ctx, reader, uncachedIDs)
	if err != nil {
		return err
	}
	for _, category := range categories {
		cache.addCategory(category)
	}
	for i := range products {
		if path, isCached := cache.pathsByID.Load(products[i].CategoryID); isCached {
			products[i].Category = path.(string)
			if len(products[i].Categories) == 0 {
				products[i].Categories = []string{products[i].Category}
			}
		}
	}
	return nil
}
