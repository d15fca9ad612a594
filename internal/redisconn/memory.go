package redisconn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// SuggestionsKey is the name of the only key whose size grows with the number of products.
	SuggestionsKey = "suggestions"
	// shortageKey stores the capacity in bytes that the suggestions require while they are stored in the database.
	shortageKey = "suggestions:required_bytes"
	shortageTTL = 10 * time.Minute

	// MemberBytes is an upper bound on the memory of one sorted set member of up to 110 bytes.
	MemberBytes = 224
	// A ready set may use 1/readySetDivisor of maxmemory, so that all ready sets together use at most 5%.
	readySetDivisor = 200
	// minReadySetCapacity applies if maxmemory is unknown. Such a set uses about as much memory as the buffers of one
	// connection.
	minReadySetCapacity = 128

	memoryPollInterval = 500 * time.Millisecond
	// deniedPollInterval is longer, because each denied INFO adds to the server's ACL log.
	deniedPollInterval = 30 * time.Second
)

// ErrNoCapacity means that a write was skipped, because it could make Redis evict other keys or reject writes.
var ErrNoCapacity = errors.New("redis has no memory to spare")

// CapacityLua defines get_capacity(size) for scripts. It returns the bytes to which the suggestions may grow from
// size, then maxmemory and the used memory; or nothing if INFO does not give them. The suggestions may take 20% of
// maxmemory, while the server stays under 85%. A script makes the check and the write atomic for all processes,
// and on Cluster runs on the node that holds the keys.
const CapacityLua = `
local function get_capacity(size)
  local info = redis.pcall('INFO', 'memory')
  if type(info) ~= 'string' then return end
  local function get_field(name) return tonumber(string.match(info, '\n' .. name .. ':(%d+)')) end
  local limit, used = get_field('maxmemory'), get_field('used_memory')
  if not limit or not used then return end
  if limit == 0 then return 2^50, 0, used end
  used = used - (get_field('mem_not_counted_for_evict') or 0)
  return math.max(0, math.min(0.2 * limit, size + 0.85 * limit - used)), limit, used
end
`

// pollScript deletes the suggestions, KEYS[1], if they exceed their share or the server is over 90% full.
// Otherwise it keeps their expiry about a week ahead, so that an abandoned namespace frees its memory.
const pollScript = CapacityLua + `
local size = redis.call('ZCARD', KEYS[1]) * ARGV[1]
local capacity, limit, used = get_capacity(size)
if not capacity then return false end
if size > 0 and limit > 0 and (size > 0.2 * limit or used > 0.9 * limit) then
  redis.call('UNLINK', KEYS[1])
elseif size > 0 and redis.call('TTL', KEYS[1]) < 6 * 86400 then
  redis.pcall('EXPIRE', KEYS[1], 7 * 86400)
end
return {capacity, limit, used, tonumber(redis.call('GET', KEYS[2])) or 0}`

// Memory is the state of the server that holds this installation's keys, in bytes.
type Memory struct {
	// Known is false if the server does not reveal maxmemory. The other fields are then 0.
	Known bool
	// Limit is maxmemory, or 0 if there is none.
	Limit int64
	Used  int64
	// Capacity is the size to which the suggestions may grow.
	Capacity int64
	// Required is the capacity that the suggestions need, or 0 unless a shortage was reported.
	Required int64
}

// IsFull reports whether the server is over 85% of maxmemory, where none of this installation's keys may grow.
func (m Memory) IsFull() bool { return m.Limit > 0 && m.Used > m.Limit/100*85 }

// GetMemory returns the result of the last poll.
func (c *Conn) GetMemory() Memory { return *c.memory.Load() }

// GetReadySetCapacity returns how many job ids one ready set may hold.
func (c *Conn) GetReadySetCapacity() int {
	memory := c.GetMemory()
	switch {
	case memory.IsFull(), c.getRecentDenial() != nil:
		// After a denied command, ids that were added might never be popped.
		return 0
	case !memory.Known:
		return minReadySetCapacity
	case memory.Limit == 0:
		return math.MaxInt32
	}
	return int(memory.Limit / readySetDivisor / MemberBytes)
}

// ReportShortage publishes to all processes that the suggestions require requiredBytes, which exceeds the capacity.
// The report expires after shortageTTL. A requiredBytes of 0 deletes it.
func (c *Conn) ReportShortage(ctx context.Context, requiredBytes int64) error {
	return c.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		if requiredBytes == 0 {
			return client.Del(ctx, c.BuildKey(shortageKey)).Err()
		}
		return client.Set(ctx, c.BuildKey(shortageKey), requiredBytes, shortageTTL).Err()
	})
}

// pollMemory updates c.memory. A server that denies the script or INFO is not an error.
func (c *Conn) pollMemory(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	keys := []string{c.BuildKey(SuggestionsKey), c.BuildKey(shortageKey)}
	reply, err := c.client.Eval(ctx, pollScript, keys, MemberBytes).Int64Slice()
	switch {
	case errors.Is(err, redis.Nil), IsDenied(err):
		c.memory.Store(&Memory{})
	case err != nil:
		return fmt.Errorf("read the memory usage: %w", err)
	default:
		c.memory.Store(&Memory{Known: true, Capacity: reply[0], Limit: reply[1], Used: reply[2], Required: reply[3]})
	}
	return nil
}

func (c *Conn) getPollInterval() time.Duration {
	if c.GetMemory().Known {
		return memoryPollInterval
	}
	return deniedPollInterval
}
