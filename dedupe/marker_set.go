package dedupe

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
)

// MarkerSet holds one SET NX marker for each key of a debounced job. A marker is set after the job has been
// committed, and holds the time before which that job cannot start. So it never needs to be released, and neither
// a crash nor a Redis failure can make a caller drop a request that no run covers.
type MarkerSet struct {
	db          *database.DB
	redis       *redisconn.Conn
	readBatcher *database.Batcher[string, database.Time]
}

// NewMarkerSet returns a set that is always empty if redis is nil. The queue then merges the requests.
func NewMarkerSet(db *database.DB, redis *redisconn.Conn) *MarkerSet {
	s := &MarkerSet{db: db, redis: redis}
	s.readBatcher = database.NewBatcher(s.readStartTimes)
	return s
}

// IsPending reports whether the job called name is known to start later, and so to see all changes committed so far.
func (s *MarkerSet) IsPending(ctx context.Context, name string) bool {
	if !s.redis.IsUp() {
		return false
	}
	startAt, err := s.readBatcher.Do(ctx, name)
	return err == nil && startAt > s.db.Now()
}

// MarkPending sets the markers of committed jobs, given their earliest start times by name. It ignores errors,
// because a missing marker only causes a redundant request.
func (s *MarkerSet) MarkPending(ctx context.Context, startTimes map[string]database.Time) {
	_ = s.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		pipeline := client.Pipeline()
		for name, startAt := range startTimes {
			if ttl := startAt.Sub(s.db.Now()); ttl.Milliseconds() > 0 {
				pipeline.SetNX(ctx, s.redis.BuildKey(markerPrefix+name), int64(startAt), ttl)
			}
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}

// readStartTimes returns 0 for each of names that has no marker, and for all if Redis fails.
func (s *MarkerSet) readStartTimes(ctx context.Context, names []string) ([]database.Time, error) {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = s.redis.BuildKey(markerPrefix + name)
	}
	startTimes := make([]database.Time, len(names))
	_ = s.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		values, err := client.MGet(ctx, keys...).Result()
		for i, value := range values {
			text, _ := value.(string)
			startAt, _ := strconv.ParseInt(text, 10, 64)
			startTimes[i] = database.Time(startAt)
		}
		return err
	})
	return startTimes, nil
}
