package outbox

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

const (
	// DispatchKind is the kind of the job that consumes QueueJobs.
	DispatchKind = "outbox.jobs"

	sliceDuration = 2 * time.Second
	maxBatchSize  = 1000
	// maxBatchDataBytes limits the data of one batch, unless one row has more.
	maxBatchDataBytes = 8 << 20
)

// Job is a row that has a kind.
type Job struct {
	Kind string
	Key  string
	// Data is nil for NULL. It may be invalid JSON.
	Data      []byte
	Actor     string
	RequestID string
	CreatedAt database.Time
}

// JobSink accepts the shop's own jobs.
type JobSink interface {
	// ValidateJob returns the reason to reject job, or nil. It must not wait for I/O.
	ValidateJob(job Job) error
	// EnqueueJobs stores valid jobs, which are in order of id, in the transaction that deletes their rows.
	// It is called again after a rollback.
	EnqueueJobs(ctx context.Context, tx *database.Tx, jobs []Job) error
}

// Dispatcher moves the rows of QueueJobs to a JobSink, each exactly once.
type Dispatcher struct {
	db   *database.DB
	sink JobSink
}

// NewDispatcher returns a dispatcher. If sink is nil, it rejects every row.
func NewDispatcher(db *database.DB, sink JobSink) *Dispatcher { return &Dispatcher{db: db, sink: sink} }

// Run is the step of a DispatchKind job.
func (d *Dispatcher) Run(ctx context.Context, job *jobs.Job) error {
	return job.RunInSlices(sliceDuration, func() (bool, error) {
		// Each batch starts at the lowest id, so that a row that committed late precedes those inserted after it.
		ids, err := d.readBatchIDs(ctx, QueueJobs, 0)
		if err != nil || len(ids) == 0 {
			return true, err
		}
		err = d.db.Write(ctx, func(tx *database.Tx) error { return d.dispatchRows(ctx, tx, ids) })
		return false, err
	})
}

func (d *Dispatcher) readBatchIDs(ctx context.Context, queue Queue, afterID int64) ([]int64, error) {
	rows, err := ReadRows(ctx, d.db, queue, afterID, maxBatchSize)
	var ids []int64
	dataBytes := 0
	for _, row := range rows {
		dataBytes += row.DataBytes
		if dataBytes > maxBatchDataBytes && len(ids) > 0 {
			break
		}
		ids = append(ids, row.ID)
	}
	return ids, err
}

// dispatchRows deletes the rows first, so that a worker that has lost its lease cannot enqueue one a second time.
func (d *Dispatcher) dispatchRows(ctx context.Context, tx *database.Tx, ids []int64) error {
	rows, err := readRowsWithData(ctx, tx, QueueJobs, ids)
	if err != nil {
		return err
	}
	var acceptedJobs []Job
	var acceptedIDs []int64
	for _, row := range rows {
		job := row.toJob()
		if cause := d.validateJob(job); cause != nil {
			if err := RejectRow(ctx, tx, row.ID, cause); err != nil {
				return err
			}
			continue
		}
		acceptedJobs = append(acceptedJobs, job)
		acceptedIDs = append(acceptedIDs, row.ID)
	}
	if len(acceptedJobs) == 0 {
		return nil
	}
	if err := deleteEveryRow(ctx, tx, acceptedIDs); err != nil {
		return err
	}
	if err := d.sink.EnqueueJobs(ctx, tx, acceptedJobs); err != nil {
		return fmt.Errorf("enqueue the jobs of the outbox: %w", err)
	}
	return nil
}

func (d *Dispatcher) validateJob(job Job) error {
	if d.sink == nil {
		return validation.New(validation.CodeOutboxPipelineMissing, validation.Args{"Kind": strconv.Quote(job.Kind)})
	}
	return d.sink.ValidateJob(job)
}

// RequeueRejected returns to QueueJobs each rejected job that the sink now accepts, as after a change
// of the pipeline file.
func (d *Dispatcher) RequeueRejected(ctx context.Context) error {
	if d.sink == nil {
		return nil
	}
	readPage := func(afterID int64) ([]int64, error) { return d.readBatchIDs(ctx, QueueRejected, afterID) }
	for ids, err := range database.ReadKeyPages(0, readPage) {
		if err != nil {
			return err
		}
		if err := d.requeueValidRows(ctx, ids); err != nil {
			return fmt.Errorf("requeue rejected outbox rows: %w", err)
		}
	}
	return nil
}

func (d *Dispatcher) requeueValidRows(ctx context.Context, ids []int64) error {
	rows, err := readRowsWithData(ctx, d.db, QueueRejected, ids)
	var validIDs []int64
	for _, row := range rows {
		if row.Kind != "" && d.validateJob(row.toJob()) == nil {
			validIDs = append(validIDs, row.ID)
		}
	}
	if err != nil || len(validIDs) == 0 {
		return err
	}
	return d.db.Write(ctx, func(tx *database.Tx) error { return clearErrors(ctx, tx, validIDs) })
}

func (r rowWithData) toJob() Job {
	return Job{
		Kind: r.Kind, Key: r.RecordKey, Data: r.Data, Actor: r.Actor, RequestID: r.RequestID, CreatedAt: r.CreatedAt,
	}
}
