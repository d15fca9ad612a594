package search

import (
	"context"
	"slices"
	"strings"
	"time"

	"aftersave/internal/search/prefixindex"
	"aftersave/product"
)

// Each process caches the most popular products, so that a suggestion for a single letter
// does not read the popularity of every match.
const (
	maxCachedRanks = 20_000
	maxCachedNames = 2_000
	// rankingCacheTTL is the maximum delay before the cache reflects renamed and newly published products.
	rankingCacheTTL = time.Minute
)

// rankKey is the sort key of a product in the ranking.
type rankKey struct{ popularity, id int64 }

// ranking is an immutable snapshot of the popularity of a subset of the products.
type ranking struct {
	version        string
	loadedAt       time.Time
	popularityByID map[int64]int64
	// nameKeys contains the prefix index keys of the maxCachedNames most popular products, sorted by key.
	nameKeys []nameKey
}

type nameKey struct {
	key string
	id  int64
}

func newRanking(rows []product.Popularity) *ranking {
	r := &ranking{popularityByID: make(map[int64]int64, len(rows))}
	for _, row := range rows {
		r.popularityByID[row.ID] = row.Value
	}
	return r
}

// isFresh returns false if r is nil.
func (r *ranking) isFresh(current settings) bool {
	return r != nil && r.version == current.rankingVersion && time.Since(r.loadedAt) < rankingCacheTTL
}

// isTruncated reports whether products that are not in r may have a positive popularity.
func (r *ranking) isTruncated() bool { return len(r.popularityByID) >= maxCachedRanks }

// findNameKeys returns the elements of r.nameKeys that start with prefix. The caller must not modify them.
func (r *ranking) findNameKeys(prefix string) []nameKey {
	compareKey := func(element nameKey, key string) int { return strings.Compare(element.key, key) }
	start, _ := slices.BinarySearchFunc(r.nameKeys, prefix, compareKey)
	end, _ := slices.BinarySearchFunc(r.nameKeys, prefix+"\xff", compareKey)
	return r.nameKeys[start:end]
}

// getCachedRanking returns the ranking of the most popular products. While one caller reloads a stale ranking,
// concurrent callers receive the stale one.
func (x *Index) getCachedRanking(ctx context.Context, current settings) (*ranking, error) {
	cached := x.cachedRanking.Load()
	if cached.isFresh(current) {
		return cached, nil
	}
	if cached == nil {
		x.rankingLoadMutex.Lock()
	} else if !x.rankingLoadMutex.TryLock() {
		return cached, nil
	}
	defer x.rankingLoadMutex.Unlock()
	cached = x.cachedRanking.Load()
	if cached.isFresh(current) {
		return cached, nil
	}
	loaded, err := x.loadTopRanking(ctx, current.rankingVersion)
	if err != nil {
		return nil, err
	}
	x.cachedRanking.Store(loaded)
	return loaded, nil
}

func (x *Index) loadTopRanking(ctx context.Context, version string) (*ranking, error) {
	popularities, err := x.catalog.ListTopPopularities(ctx, maxCachedRanks)
	if err != nil {
		return nil, err
	}
	names, err := x.catalog.ListMostPopularNames(ctx, maxCachedNames)
	if err != nil {
		return nil, err
	}
	loaded := newRanking(popularities)
	for _, row := range names {
		for _, key := range prefixindex.BuildKeys(listNames(&row)) {
			loaded.nameKeys = append(loaded.nameKeys, nameKey{key: key, id: row.ID})
		}
	}
	slices.SortFunc(loaded.nameKeys, func(a, b nameKey) int { return strings.Compare(a.key, b.key) })
	loaded.version = version
	loaded.loadedAt = time.Now()
	return loaded, nil
}
