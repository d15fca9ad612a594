// Package search indexes products, and implements lists, search, suggestions and popularity ranking.
//
// The index step stores each product's analysed text as an entry. Each serve process holds a replica of all products
// in a memindex.Index, and applies the update log to it before it answers. Suggestions come from a prefix index, whose
// candidates are checked against the current product rows.
package search

import (
	"context"
	"sync"
	"sync/atomic"

	"aftersave/dedupe"
	"aftersave/internal/database"
	"aftersave/internal/redisconn"
	"aftersave/internal/search/prefixindex"
	"aftersave/jobs"
	"aftersave/product"
)

// These job kinds maintain the indexes. Each reads its pending work from the database, so any run completes
// the work of earlier runs that failed.
const (
	PruneKind  = "updates.prune"
	RefillKind = "suggest.refill"
	RankKind   = "product.rank"
)

// RebuildKind is the kind of the jobs that each reindex one range of RangeSize product ids.
const RebuildKind = "search.rebuild"

// Index maintains and queries the in-memory index, the prefix index and the ranking. It is safe for concurrent use.
type Index struct {
	db      *database.DB
	queue   *jobs.Queue
	catalog *product.Catalog
	// follower is nil until StartReplica.
	follower *follower

	// settings.epoch selects whether table or sortedSet stores the suggestions.
	// If Redis is not configured, redis and sortedSet are nil.
	table     prefixindex.Table
	sortedSet *prefixindex.SortedSet
	redis     *redisconn.Conn
	tableSize atomic.Pointer[sizeMeasurement]

	updateWriter   *jobs.Writer[update]
	refillThrottle dedupe.Throttle
	rebuildMutex   sync.Mutex

	cachedRanking    atomic.Pointer[ranking]
	rankingLoadMutex sync.Mutex
}

// New returns an index that stores suggestions in redis while it has the capacity, and otherwise in a table.
// The redis parameter may be nil.
func New(
	ctx context.Context, db *database.DB, redis *redisconn.Conn, queue *jobs.Queue, catalog *product.Catalog,
) (*Index, error) {
	x := &Index{db: db, queue: queue, catalog: catalog, table: prefixindex.NewTable(db), redis: redis}
	if redis != nil {
		x.sortedSet = prefixindex.NewSortedSet(db, redis)
	}
	x.updateWriter = jobs.NewWriter(x.writeUpdates)
	return x, x.initializeEpoch(ctx)
}

const (
	epochSetting          = "suggestions_epoch"
	rankingVersionSetting = "ranking_stamp"
)

// settings contains the shared values by which each process detects that its state is stale.
type settings struct {
	// epoch starts with the Kind of the active prefixindex.Set, and changes when that set must be refilled.
	epoch string
	// rankingVersion changes whenever the popularity of a product changes.
	rankingVersion string
}

func (x *Index) readSettings(ctx context.Context) (settings, error) {
	values, err := database.ReadSettings(ctx, x.db, epochSetting, rankingVersionSetting)
	if err != nil {
		return settings{}, err
	}
	return settings{epoch: values[epochSetting], rankingVersion: values[rankingVersionSetting]}, nil
}
