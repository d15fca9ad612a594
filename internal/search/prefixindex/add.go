package prefixindex

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/redisconn"
)

// These are the fractions of redisconn.Memory.Capacity to which the set may grow. The limit of a refill is lower, so
// that a refilled set has capacity left for subsequent saves.
const (
	fillShare = 0.9
	saveShare = 1.0
)

// addScript returns the new write count, -1 if the set does not exist, or -2 if capacity is insufficient. Its
// arguments are the size of a member in bytes, the allowed fraction of the capacity, and the arguments of ZADD.
const addScript = redisconn.CapacityLua + `
local size = redis.call('ZCARD', KEYS[1]) * ARGV[1]
if size == 0 then return -1 end
local capacity = get_capacity(size)
if not capacity or size + (#ARGV - 2) / 2 * ARGV[1] > capacity * ARGV[2] then return -2 end
if #ARGV > 2 then redis.call('ZADD', KEYS[1], unpack(ARGV, 3)) end
return redis.call('ZINCRBY', KEYS[1], 1, '\255')`

const replyNoCapacity = -2

var errRolledBack = errors.New("redis has lost earlier suggestions")

// PrepareNames adds names to Redis. Call it before the transaction that calls ApplyRenames, because a transaction
// must not wait for Redis. After an error, the set may lack the names. It fails if the set does not exist, even if
// names have no keys.
func (s *SortedSet) PrepareNames(ctx context.Context, names []Name) error {
	if err := s.checkLimitKnown(); err != nil {
		return err
	}
	addErr, batchErr := s.addBatcher.Do(ctx, names)
	return errors.Join(batchErr, addErr)
}

// addBatch returns an error as the output of every input, because individual retries would fail in the same way.
func (s *SortedSet) addBatch(ctx context.Context, batch [][]Name) ([]error, error) {
	err := s.addNames(ctx, slices.Concat(batch...), saveShare)
	return slices.Repeat([]error{err}, len(batch)), nil
}

// checkLimitKnown returns redisconn.ErrNoCapacity if the server does not reveal maxmemory, so that no size is safe.
func (s *SortedSet) checkLimitKnown() error {
	switch {
	case !s.redis.IsUp():
		return redisconn.ErrDown
	case !s.redis.GetMemory().Known:
		return redisconn.ErrNoCapacity
	}
	return nil
}

// addNames returns redisconn.ErrNoCapacity if the size of the set would exceed share times its capacity.
func (s *SortedSet) addNames(ctx context.Context, names []Name, share float64) error {
	members := listVersionedMembers(names)
	// On a full server, even the buffer that receives a command causes evictions.
	memory := s.redis.GetMemory()
	if memory.IsFull() || int64(len(members))*redisconn.MemberBytes > memory.Capacity {
		return redisconn.ErrNoCapacity
	}
	if len(members) == 0 {
		return s.addMembers(ctx, nil, share)
	}
	// In sorted order, consecutive inserts traverse the same skip list nodes, which stay in the CPU cache.
	slices.Sort(members)
	for chunk := range slices.Chunk(members, memberBatchSize) {
		if err := s.addMembers(ctx, chunk, share); err != nil {
			return err
		}
	}
	return nil
}

func (s *SortedSet) addMembers(ctx context.Context, members []Member, share float64) error {
	args := append(make([]any, 0, 2+2*len(members)), redisconn.MemberBytes, share)
	for _, member := range members {
		args = append(args, "0", string(member))
	}
	previousCount := s.maxWriteCount.Load()
	var reply *redis.Cmd
	err := s.runPipeline(func(pipe redis.Pipeliner) { reply = pipe.Eval(ctx, addScript, []string{s.key}, args...) })
	if err != nil {
		return err
	}
	count, err := reply.Int64()
	switch {
	case err != nil:
		return err
	case count == replyNoCapacity:
		return redisconn.ErrNoCapacity
	case count <= previousCount:
		return errRolledBack
	}
	s.recordWriteCount(count)
	return nil
}
