package jobs

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/redisconn"
)

const (
	// maxRedisSetSize bounds a set in Redis. Later sweeps publish the rest of a longer backlog.
	maxRedisSetSize = 50_000
	// blockingPopTimeout also bounds how long a reader waits for a server that has stopped responding.
	blockingPopTimeout = 2 * time.Second
)

func (q *Queue) buildRedisKey(key readyKey) string {
	return q.redis.BuildKey("ready:" + string(key.queue.resource) + ":" + strconv.Itoa(int(key.priority)))
}

// pushToRedis adds jobs to their sorted sets, scored by due time. It returns redisconn.ErrNoCapacity
// if the jobs of one set exceed that set's share of maxmemory.
func (q *Queue) pushToRedis(ctx context.Context, jobsByKey map[readyKey][]readyJob) error {
	var capacityErr error
	err := q.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		capacity := min(maxRedisSetSize, q.redis.GetReadySetCapacity())
		pipeline := client.Pipeline()
		for key, jobs := range jobsByKey {
			redisKey := q.buildRedisKey(key)
			if len(jobs) <= capacity {
				pipeline.Do(ctx, buildAddCommand(redisKey, jobs)...)
			} else {
				capacityErr = redisconn.ErrNoCapacity
			}
			pipeline.ZRemRangeByRank(ctx, redisKey, int64(capacity), -1)
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
	return errors.Join(err, capacityErr)
}

// buildAddCommand returns a ZADD with the NX option, which makes it idempotent.
func buildAddCommand(redisKey string, jobs []readyJob) []any {
	command := make([]any, 0, 3+2*len(jobs))
	command = append(command, "ZADD", redisKey, "NX")
	for _, job := range jobs {
		command = append(command, int64(job.DueAt), job.ID)
	}
	return command
}

// popFromRedis removes and returns up to count ids without blocking. After an error it returns none,
// and the sweep publishes the jobs again.
func (q *Queue) popFromRedis(ctx context.Context, key readyKey, count int) []int64 {
	var ids []int64
	_ = q.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		members, err := client.ZPopMin(ctx, q.buildRedisKey(key), int64(count)).Result()
		ids = parseMemberIDs(members...)
		return err
	})
	return ids
}

// waitForRedisJob blocks until it has removed one id, Redis fails, or ctx ends.
func (q *Queue) waitForRedisJob(ctx context.Context, key readyKey) []int64 {
	var ids []int64
	for ctx.Err() == nil {
		popCtx, cancel := context.WithTimeout(ctx, blockingPopTimeout+time.Second)
		err := q.redis.DoBlocking(popCtx, func(ctx context.Context, client redis.UniversalClient) error {
			popped, err := client.BZPopMin(ctx, blockingPopTimeout, q.buildRedisKey(key)).Result()
			if err == nil {
				ids = parseMemberIDs(popped.Z)
			}
			return err
		})
		cancel()
		if redisconn.IsDenied(err) {
			// The connection stays up, so the dispatcher would repeat the command immediately.
			time.Sleep(blockingPopTimeout)
		}
		if !errors.Is(err, redis.Nil) {
			break
		}
	}
	return ids
}

func parseMemberIDs(members ...redis.Z) []int64 {
	ids := make([]int64, 0, len(members))
	for _, member := range members {
		text, _ := member.Member.(string)
		if id, err := strconv.ParseInt(text, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
