package jobs

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/expiry"
	"aftersave/internal/testenv"
)

// modelJob is the expected state of the job for one key.
type modelJob struct {
	due, failed, expired bool
	enqueuedAgain        bool // A request arrived after the holder's claim.
	holder               *Job
	attempt, crashes     int
	step                 string
}

// model runs claims and commits in a random order, and tracks the expected state of each job.
type model struct {
	*testQueue
	workers *Workers
	jobs    map[int64]*modelJob
	claims  []*Job // It includes claims whose lease has been lost.
}

func TestQueueFollowsItsModel(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		p := newTestQueue(
			t,
			backend,
			Kind{Name: testKind, Resource: ResourceCPU, Plan: newTestPlan(nil, "first", "second")},
		)
		workers := &Workers{
			queue:    p.Queue,
			lease:    time.Hour,
			declined: expiry.NewSet[int64](time.Hour),
			updates:  database.NewWriteBatcher(p.db, p.commitJobUpdates),
		}
		p.enqueueKeys(PriorityHigh, 1) // This stores the number of the kind.
		testenv.CheckProperty(t, 15, func(t *rapid.T) {
			p.execStatement("DELETE FROM aftersave_jobs")
			m := &model{testQueue: p, workers: workers, jobs: map[int64]*modelJob{}}
			t.Repeat(map[string]func(*rapid.T){
				"request":      m.enqueueJob,
				"claim":        m.claimJob,
				"claim again":  m.claimJob,
				"commit":       m.commitUpdate,
				"commit again": m.commitUpdate,
				"time passes":  m.advanceTime,
				"":             m.checkInvariants,
			})
		})
	})
}

func drawKey(t *rapid.T) int64 { return rapid.Int64Range(1, 2).Draw(t, "key") }

func (m *model) enqueueJob(t *rapid.T) {
	key := drawKey(t)
	m.enqueueKeys(Priority(rapid.IntRange(0, 1).Draw(t, "priority")), key)
	if m.jobs[key] == nil {
		m.jobs[key] = &modelJob{}
	}
	j := m.jobs[key]
	*j = modelJob{due: true, enqueuedAgain: true, holder: j.holder, expired: j.expired}
}

func (m *model) claimJob(t *rapid.T) {
	key := drawKey(t)
	claimed, err := m.workers.claimJobs([]int64{m.readID(key)}, func(*jobRow) bool { return true })
	require.NoError(t, err)
	j := m.jobs[key]
	if j == nil || !j.due || j.holder != nil && !j.expired {
		require.Empty(t, claimed)
		return
	}
	require.Len(t, claimed, 1)
	if j.holder != nil {
		j.crashes++
	}
	j.holder = claimed[0]
	j.expired = false
	j.enqueuedAgain = false
	j.attempt++
	require.Equal(
		t,
		fmt.Sprint(j.attempt, j.crashes, j.step),
		fmt.Sprint(j.holder.Attempt, j.holder.CrashCount, j.holder.claimedRow.Step),
	)
	m.claims = append(m.claims, j.holder)
}

func (m *model) commitUpdate(t *rapid.T) {
	if len(m.claims) == 0 {
		t.Skip("nothing was claimed")
	}
	job := m.claims[len(m.claims)-1-rapid.IntRange(0, min(len(m.claims)-1, 2)).Draw(t, "claim")]
	s := &jobUpdate{job: job, retryDelay: time.Hour, err: errors.New("fault"),
		outcome: rapid.SampledFrom([]string{"", outcomeDone, outcomeRetry, outcomeFailed}).Draw(t, "outcome")}
	if s.outcome == "" {
		s.checkpoint = &checkpoint{step: "first"}
	}
	_, err := m.workers.updates.Do(t.Context(), s)
	j := m.jobs[job.Key]
	if j == nil || j.holder != job {
		require.ErrorIs(t, err, ErrLeaseLost)
		return
	}
	require.NoError(t, err)
	if s.outcome != "" {
		j.holder = nil
		j.crashes = 0
	}
	switch {
	case j.enqueuedAgain: // The newer request remains, whatever the outcome of this attempt.
	case s.outcome == "":
		j.step = "first"
	case s.outcome == outcomeDone:
		delete(m.jobs, job.Key)
	default:
		j.due = false
		j.failed = s.outcome == outcomeFailed
	}
}

func (m *model) advanceTime(*rapid.T) {
	m.execStatement("UPDATE aftersave_jobs SET lease_until = CASE WHEN lease = 0 THEN 0 ELSE 1 END, "+
		"due_at = CASE WHEN due_at = ? THEN due_at ELSE 1 END", int64(failedDueTime))
	for _, j := range m.jobs {
		j.due = !j.failed
		j.expired = true
	}
}

// checkInvariants compares the stored state, and the jobs that a sweep would publish, with the model.
func (m *model) checkInvariants(t *rapid.T) {
	var ready []int64
	for key := int64(1); key <= 2; key++ {
		j := m.jobs[key]
		expected := StateWaiting
		switch {
		case j == nil:
			expected = StateDone
		case j.holder != nil && !j.expired:
			expected = StateRunning
		case j.failed:
			expected = StateFailed
		case j.attempt > 0:
			expected = StateRetrying
		}
		require.Equal(t, expected, m.readStatus(key).State)
		if j != nil && j.due && expected != StateRunning {
			ready = append(ready, m.readID(key))
		}
	}
	page, err := m.readUnleasedJobs(t.Context(), selectRangesAfter(m.db.Dialect, indexRange{}))
	require.NoError(t, err)
	dueJobs, err := m.filterRunnableJobs(t.Context(), page)
	require.NoError(t, err)
	require.ElementsMatch(t, ready, collectIDs(dueJobs))
}
