package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
)

// Stats counts the jobs of all processes.
type Stats struct {
	Pending int64       `json:"pending" doc:"Jobs waiting, running or retrying, except periodic ones not yet due."`
	Failed  int64       `json:"failed"`
	Queues  []KindStats `json:"queues" doc:"One for each kind of job."`
	Redis   string      `json:"redis" enum:"none,up,down" doc:"As seen by the process that responded."`

	CountedAt database.Time `json:"counted_at" doc:"Now, or up to 15 seconds ago with over 100,000 jobs."`

	RedisRestriction redisconn.Restriction `json:"redis_restriction,omitzero" doc:"Why Redis is up but not fully used."`
}

// KindStats counts the jobs of one kind.
type KindStats struct {
	Name     string   `json:"name"`
	Resource Resource `json:"pool" doc:"The resource that a new job of this kind waits for."`
	Paused   bool     `json:"paused"`
	Counts
	Sources map[Source]Counts `json:"sources" doc:"The same counts, by what enqueued the jobs."`
	Waits   []Wait            `json:"waits,omitempty" doc:"The waiting jobs, by what they wait for, longest wait first."`
}

// Wait counts the waiting jobs of one source that need the same resource next.
type Wait struct {
	Source          Source   `json:"source"`
	Resource        Resource `json:"resource"`
	Host            string   `json:"host,omitempty" doc:"Present if the jobs wait for this host's share of the resource."`
	Waiting         int64    `json:"waiting"`
	OldestWaitingMS float64  `json:"oldest_waiting_ms"`
}

func (k *KindStats) addWait(queue queueName, group jobGroup, now database.Time) {
	index := slices.IndexFunc(k.Waits, func(wait Wait) bool {
		return wait.Source == group.getSource() && wait.Resource == queue.resource && wait.Host == queue.host
	})
	if index < 0 {
		index = len(k.Waits)
		k.Waits = append(k.Waits, Wait{Source: group.getSource(), Resource: queue.resource, Host: queue.host})
	}
	wait := &k.Waits[index]
	wait.Waiting += group.JobCount
	wait.OldestWaitingMS = max(wait.OldestWaitingMS, toMilliseconds(now.Sub(group.OldestDueAt)))
}

// Counts holds the number of jobs in each state.
type Counts struct {
	Waiting            int64   `json:"waiting"`
	Running            int64   `json:"running"`
	Retrying           int64   `json:"retrying"`
	Failed             int64   `json:"failed"`
	OldestWaitingMS    float64 `json:"oldest_waiting_ms" doc:"Since the oldest waiting job became due."`
	OldestUnfinishedMS float64 `json:"oldest_unfinished_ms" doc:"Since the oldest pending job was enqueued."`
}

// CountPending returns the number of jobs that are waiting, running or retrying.
func (c Counts) CountPending() int64 { return c.Waiting + c.Running + c.Retrying }

func (c *Counts) addGroup(group jobGroup, now database.Time) {
	switch group.getState() {
	case StateWaiting:
		c.Waiting += group.JobCount
		c.OldestWaitingMS = max(c.OldestWaitingMS, toMilliseconds(now.Sub(group.OldestDueAt)))
	case StateRunning:
		c.Running += group.JobCount
	case StateRetrying:
		c.Retrying += group.JobCount
	default:
		c.Failed += group.JobCount
		return
	}
	c.OldestUnfinishedMS = max(c.OldestUnfinishedMS, toMilliseconds(now.Sub(group.OldestEnqueuedAt)))
}

// ReadStats reads the row of every job, so its cost grows with the backlog.
func (q *Queue) ReadStats(ctx context.Context) (Stats, error) {
	now := q.db.Now()
	groups, err := readJobGroups(ctx, q.db, now)
	if err != nil {
		return Stats{}, err
	}
	statsByKind := map[string]*KindStats{}
	getKindStats := func(name string) *KindStats {
		if statsByKind[name] == nil {
			statsByKind[name] = &KindStats{Name: name, Sources: map[Source]Counts{}}
		}
		return statsByKind[name]
	}
	for name, kind := range q.kinds {
		getKindStats(name).Resource = kind.Resource
	}
	for _, group := range groups {
		kindStats := getKindStats(group.Kind)
		kindStats.addGroup(group, now)
		sourceCounts := kindStats.Sources[group.getSource()]
		sourceCounts.addGroup(group, now)
		kindStats.Sources[group.getSource()] = sourceCounts
		if group.getState() == StateWaiting {
			kindStats.addWait(q.parseQueueName(group.Kind, group.Queue), group, now)
		}
	}

	stats := Stats{CountedAt: now}
	for _, name := range slices.Sorted(maps.Keys(statsByKind)) {
		kindStats := statsByKind[name]
		slices.SortFunc(kindStats.Waits, func(a, b Wait) int {
			return cmp.Compare(b.OldestWaitingMS, a.OldestWaitingMS)
		})
		stats.Queues = append(stats.Queues, *kindStats)
		stats.Pending += kindStats.CountPending()
		stats.Failed += kindStats.Failed
	}
	return q.RefreshStates(ctx, stats)
}

// RefreshStates returns the counts of stats, with the current pauses and state of Redis.
func (q *Queue) RefreshStates(ctx context.Context, stats Stats) (Stats, error) {
	pausedKinds, err := readPausedKinds(ctx, q.db)
	if err != nil {
		return Stats{}, err
	}
	stats.Queues = slices.Clone(stats.Queues)
	for i := range stats.Queues {
		stats.Queues[i].Paused = slices.Contains(pausedKinds, stats.Queues[i].Name)
	}
	stats.Redis = q.getRedisState()
	stats.RedisRestriction = q.redis.GetRestriction()
	return stats, nil
}

func (q *Queue) getRedisState() string {
	switch {
	case q.redis == nil:
		return "none"
	case q.redis.IsUp():
		return "up"
	}
	return "down"
}
