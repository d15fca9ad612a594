package prefixindex

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
)

// SortedSet stores every member with score 0, so that Redis orders them lexicographically. Job leases do not fence
// Redis writes, so each member includes the product version, and a delayed worker cannot remove a newer one.
//
// Two metadata members detect data loss. The first member is the checkpoint, prefixed with the run id of the server
// on which it was written. The score of the last member is the write count.
type SortedSet struct {
	db         *database.DB
	redis      *redisconn.Conn
	key        string
	addBatcher *database.Batcher[[]Name, error]
	// maxWriteCount is the highest write count that this process has observed.
	maxWriteCount atomic.Int64
}

// memberBatchSize limits the duration of each command, so that Redis serves other clients between them.
const memberBatchSize = 1000

// NewSortedSet returns the Set that is stored in conn.
func NewSortedSet(db *database.DB, conn *redisconn.Conn) *SortedSet {
	s := &SortedSet{db: db, redis: conn, key: conn.BuildKey(redisconn.SuggestionsKey)}
	s.addBatcher = database.NewBatcher(s.addBatch)
	return s
}

// GetKind implements Set.
func (*SortedSet) GetKind() string { return "redis" }

// DeleteKey deletes the set, including its checkpoint, and reports whether it existed.
func (s *SortedSet) DeleteKey(ctx context.Context) (existed bool, err error) {
	var deletedCount *redis.IntCmd
	if err := s.runPipeline(func(pipe redis.Pipeliner) { deletedCount = pipe.Unlink(ctx, s.key) }); err != nil {
		return false, err
	}
	return deletedCount.Val() > 0, nil
}

func listVersionedMembers(names []Name) (members []Member) {
	for _, name := range names {
		members = name.appendMembers(members, name.Version)
	}
	return members
}

// FindMissing implements Set.
func (s *SortedSet) FindMissing(ctx context.Context, names []Name) (missing []Member, err error) {
	for chunk := range slices.Chunk(listVersionedMembers(names), memberBatchSize) {
		scores := make([]*redis.FloatCmd, len(chunk))
		err := s.runPipeline(func(pipe redis.Pipeliner) {
			for i, member := range chunk {
				scores[i] = pipe.ZScore(ctx, s.key, string(member))
			}
		})
		if err != nil && !errors.Is(err, redis.Nil) {
			return nil, err
		}
		for i, score := range scores {
			if score.Err() != nil {
				missing = append(missing, chunk[i])
			}
		}
	}
	return missing, nil
}

// runPipeline executes the commands that queue adds, with the timeout of the connection instead of the caller's
// deadline.
func (s *SortedSet) runPipeline(queue func(redis.Pipeliner)) error {
	return s.redis.Do(context.Background(), func(ctx context.Context, client redis.UniversalClient) error {
		pipe := client.Pipeline()
		queue(pipe)
		_, err := pipe.Exec(ctx)
		return err
	})
}

func (s *SortedSet) recordWriteCount(count int64) {
	for {
		current := s.maxWriteCount.Load()
		if current >= count || s.maxWriteCount.CompareAndSwap(current, count) {
			return
		}
	}
}

// ApplyRenames removes the members of the old versions asynchronously, after tx commits. If that fails, a later
// suggestion request prunes them.
func (s *SortedSet) ApplyRenames(ctx context.Context, tx *database.Tx, renames []Rename) error {
	outdated := slices.DeleteFunc(slices.Clone(renames), func(rename Rename) bool {
		return rename.OldText == "" || rename.OldVersion == rename.New.Version
	})
	if len(outdated) == 0 {
		return nil
	}
	removeOutdated := func() {
		var members []Member
		for _, rename := range outdated {
			oldName := NewName(rename.New.ProductID, rename.OldVersion, rename.OldText)
			members = oldName.appendMembers(members, rename.OldVersion)
		}
		_ = s.PruneMembers(context.WithoutCancel(ctx), members)
	}
	tx.AfterCommit(func() { go removeOutdated() })
	return nil
}

// PruneMembers implements Set.
func (s *SortedSet) PruneMembers(ctx context.Context, outdated []Member) error {
	for chunk := range slices.Chunk(outdated, memberBatchSize) {
		args := make([]any, len(chunk))
		for i, member := range chunk {
			args[i] = string(member)
		}
		if err := s.runPipeline(func(pipe redis.Pipeliner) { pipe.ZRem(ctx, s.key, args...) }); err != nil {
			return err
		}
	}
	return nil
}

// ScanPrefix implements Set.
func (s *SortedSet) ScanPrefix(ctx context.Context, prefix string, after Member, limit int) ([]Member, error) {
	var found *redis.StringSliceCmd
	err := s.runPipeline(func(pipe redis.Pipeliner) { found = s.queueScan(ctx, pipe, prefix, after, limit) })
	if err != nil {
		return nil, err
	}
	return convertMembers(found), nil
}

func (s *SortedSet) queueScan(
	ctx context.Context, pipe redis.Pipeliner, prefix string, after Member, limit int,
) *redis.StringSliceCmd {
	return pipe.ZRangeByLex(ctx, s.key, &redis.ZRangeBy{
		Min:   "(" + getScanStart(prefix, after),
		Max:   "(" + prefix + prefixEnd,
		Count: int64(limit),
	})
}

func convertMembers(found *redis.StringSliceCmd) []Member {
	members := make([]Member, len(found.Val()))
	for i, member := range found.Val() {
		members[i] = Member(member)
	}
	return members
}
