package prefixindex

import (
	"context"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/redisconn"
)

// checkpointScript returns the checkpoint and the write count. ARGV[1] is the minimum valid write count; a lower one
// means data loss, and deletes the checkpoint. To update the checkpoint, ARGV[2] is its expected value, or "" to
// clear the set, and ARGV[3] is the new value.
const checkpointScript = `
local prefix = '\1' .. string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
local first = redis.call('ZRANGE', KEYS[1], 0, 0)[1] or ''
local count = tonumber(redis.call('ZSCORE', KEYS[1], '\255')) or 0
local checkpoint = string.sub(first, 1, #prefix) == prefix and string.sub(first, #prefix + 1) or ''
if ARGV[2] == '' then
  redis.call('UNLINK', KEYS[1])
  redis.call('ZADD', KEYS[1], 0, prefix .. ARGV[3], ARGV[1], '\255')
elseif checkpoint ~= '' and count < tonumber(ARGV[1]) then
  redis.call('ZREM', KEYS[1], first)
  checkpoint = ''
elseif ARGV[2] == checkpoint then
  redis.call('ZREM', KEYS[1], first)
  redis.call('ZADD', KEYS[1], 0, prefix .. ARGV[3])
end
return {checkpoint, count}`

// ReadCheckpoint implements Set, with one round trip for the checkpoint and all scans.
func (s *SortedSet) ReadCheckpoint(ctx context.Context, prefixes []string, limit int) (string, [][]Member, error) {
	if err := s.checkLimitKnown(); err != nil {
		return "", nil, err
	}
	var checkpointCommand *redis.Cmd
	found := make([]*redis.StringSliceCmd, len(prefixes))
	err := s.runPipeline(func(pipe redis.Pipeliner) {
		checkpointCommand = pipe.Eval(ctx, checkpointScript, []string{s.key}, s.maxWriteCount.Load())
		for i, prefix := range prefixes {
			found[i] = s.queueScan(ctx, pipe, prefix, "", limit)
		}
	})
	if err != nil {
		return "", nil, err
	}
	scans := make([][]Member, len(found))
	for i := range found {
		scans[i] = convertMembers(found[i])
	}
	return s.parseCheckpointReply(checkpointCommand), scans, nil
}

// ClearMembers implements Set. It initializes the write count to the time in microseconds, which exceeds every
// previous count.
func (s *SortedSet) ClearMembers(ctx context.Context, checkpoint string) error {
	if s.redis.GetMemory().IsFull() {
		return redisconn.ErrNoCapacity
	}
	return s.updateCheckpoint(ctx, max(int64(s.db.Now()), s.maxWriteCount.Load()), "", checkpoint)
}

// FillNames implements Set.
func (s *SortedSet) FillNames(ctx context.Context, names []Name, oldCheckpoint, newCheckpoint string) error {
	if err := s.addNames(ctx, names, fillShare); err != nil {
		return err
	}
	return s.updateCheckpoint(ctx, s.maxWriteCount.Load(), oldCheckpoint, newCheckpoint)
}

func (s *SortedSet) updateCheckpoint(ctx context.Context, count int64, oldCheckpoint, newCheckpoint string) error {
	return s.runPipeline(func(pipe redis.Pipeliner) {
		pipe.Eval(ctx, checkpointScript, []string{s.key}, count, oldCheckpoint, newCheckpoint)
	})
}

// parseCheckpointReply returns the checkpoint in the reply of checkpointScript, and records its write count.
func (s *SortedSet) parseCheckpointReply(checkpointCommand *redis.Cmd) string {
	reply, _ := checkpointCommand.Slice()
	checkpoint, _ := reply[0].(string)
	count, _ := reply[1].(int64)
	s.recordWriteCount(count)
	return checkpoint
}
