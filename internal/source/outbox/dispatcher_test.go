package outbox

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

// recordingSink accepts the kinds in isKnown, and records the jobs whose transaction commits.
type recordingSink struct {
	isKnown    map[string]bool
	enqueueErr error
	summaries  []string
}

func (s *recordingSink) ValidateJob(job Job) error {
	if !s.isKnown[job.Kind] {
		return errors.New("unknown kind " + job.Kind)
	}
	return nil
}

func (s *recordingSink) EnqueueJobs(_ context.Context, tx *database.Tx, accepted []Job) error {
	tx.AfterCommit(func() {
		for _, job := range accepted {
			s.summaries = append(s.summaries, job.Kind+" "+job.Key+" "+string(job.Data))
		}
	})
	return s.enqueueErr
}

func TestEachJobIsDispatchedOnceOrKeptAsRejected(t *testing.T) {
	ctx := t.Context()
	db, _ := testenv.NewMySQLBackend(t).Open(t)
	_, err := db.ExecContext(ctx, `INSERT INTO aftersave_outbox (kind, record_key, data) VALUES
		('paid', '1', '{"total": 5}'), (NULL, '7', NULL), ('shipped', '1', '[]'), ('paid', '2', NULL)`)
	require.NoError(t, err)
	sink := &recordingSink{isKnown: map[string]bool{"paid": true}, enqueueErr: errors.New("failed")}
	dispatcher := NewDispatcher(db, sink)
	dispatch := func(ids []int64) error {
		return db.Write(ctx, func(tx *database.Tx) error { return dispatcher.dispatchRows(ctx, tx, ids) })
	}
	ids, err := dispatcher.readBatchIDs(ctx, QueueJobs, 0)
	require.NoError(t, err)

	require.Error(t, dispatch(ids))
	sink.enqueueErr = nil
	require.NoError(t, dispatch(ids))
	require.NoError(t, dispatch(ids), "a worker that has lost its lease repeats the batch")
	assert.Equal(t, []string{`paid 1 {"total": 5}`, "paid 2 "}, sink.summaries)
	err = db.Write(ctx, func(tx *database.Tx) error { return deleteEveryRow(ctx, tx, ids) })
	require.ErrorIs(t, err, jobs.ErrLeaseLost, "or it read the rows before they were deleted")
	stats, err := ReadStats(ctx, db)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 1}, []int64{stats.Length, stats.RejectedCount})

	sink.isKnown["shipped"] = true
	require.NoError(t, dispatcher.RequeueRejected(ctx))
	require.NoError(t, dispatch(ids))
	assert.Equal(t, []string{"shipped 1 []"}, sink.summaries[2:])
}
