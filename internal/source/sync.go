package source

import (
	"context"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

const (
	// SyncKind is the kind of the job that saves the rows of the view. The outbox and the reconcile share this one
	// job, so that an older read of a row is never saved after a newer one.
	SyncKind = "source.sync"

	// sliceDuration bounds the time in which a pause takes effect.
	sliceDuration = 2 * time.Second
	maxErrorBytes = 1000
)

// syncRun is one attempt of the SyncKind job.
type syncRun struct {
	*Service
	stateRow
	fence fence
	// mu guards hasRejections and HasUnverifiedDeletes while batches run concurrently.
	mu sync.Mutex
	// storedState is the encoding of the state in the database.
	storedState string
	layout      *layout
	// lastOutboxID is the last id of the previous outbox page, while a backlog is being read. Starting there
	// skips the deleted rows that the server has not purged yet.
	lastOutboxID int64
}

// SyncProducts is the step of a SyncKind job. It saves the rows that the outbox names, and continues a reconcile
// whenever the outbox has no backlog.
func (s *Service) SyncProducts(ctx context.Context, job *jobs.Job) error {
	row, err := readState(ctx, s.db)
	if err != nil {
		return err
	}
	run := &syncRun{
		Service:     s,
		stateRow:    row,
		storedState: row.encodeState(),
		fence:       fence{firstRevision: row.revision, writer: rand.Int64() | 1},
	}
	syncErr := run.syncSlice(ctx, job)
	if ctx.Err() != nil || errors.Is(syncErr, jobs.ErrLeaseLost) {
		return syncErr
	}
	run.recordViewError(syncErr)
	if run.encodeState() == run.storedState {
		return syncErr
	}
	commitErr := run.commitFenced(ctx, func(tx *database.Tx) error { return run.writeChangedState(ctx, tx) })
	return errors.Join(syncErr, commitErr)
}

func (r *syncRun) syncSlice(ctx context.Context, job *jobs.Job) (err error) {
	r.layout, err = readLayout(ctx, r.view)
	if err != nil {
		return err
	}
	switch {
	case !r.matchesLayout(r.layout):
		r.View = r.layout.viewName
		r.Columns = r.layout.listColumnNames()
		r.IgnoredColumns = r.layout.ignoredColumns
		r.startReconcile()
	case r.Current == nil && r.isReconcileDue(r.db.Now(), r.options.ReconcileInterval):
		r.startReconcile()
	}
	return job.RunInSlices(sliceDuration, func() (bool, error) {
		hasBacklog, err := r.syncOutboxPage(ctx)
		if err != nil || hasBacklog {
			return false, err
		}
		// A periodic reconcile starts only with an attempt, so that a short interval cannot make the job endless.
		if r.Current == nil && r.isReconcileDue(r.db.Now(), 0) {
			r.startReconcile()
		}
		if r.Current == nil {
			return true, nil
		}
		return false, r.continueReconcile(ctx)
	})
}

func (r *syncRun) mayHaveRejections() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hasRejections
}

// recordViewError sets or clears the error that the status and the alert report. Any other error leaves it.
func (r *syncRun) recordViewError(err error) {
	_, isReadError := errors.AsType[*shopview.ReadError](err)
	_, isLayoutError := errors.AsType[*validation.Error](err)
	switch {
	case isReadError || isLayoutError:
		r.Error = database.TruncateUTF8(describeViewError(err).Error(), maxErrorBytes)
	case err == nil && r.Error != "":
		r.log.Info("the source view is readable again", zap.String("view", r.View))
		r.Error = ""
	}
}

// describeViewError returns an error of readLayout, or of a query on the view, as users see it.
func describeViewError(err error) *validation.Error {
	readErr, isReadError := errors.AsType[*shopview.ReadError](err)
	switch {
	case isReadError && shopview.IsAccessDenied(err):
		return validation.New(validation.CodeSourceViewDenied, validation.Args{"Cause": readErr.Cause})
	case isReadError:
		return validation.New(validation.CodeSourceViewUnreadable, validation.Args{"Cause": readErr.Cause})
	}
	return validation.Convert(err)
}

func (s *state) encodeState() string {
	// Marshal cannot fail: the strings are valid UTF-8, and keys are stored as bytes.
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

// commitFenced runs write in a transaction that fails if another attempt has committed since this one started.
func (r *syncRun) commitFenced(ctx context.Context, write func(*database.Tx) error) error {
	return r.db.Write(ctx, func(tx *database.Tx) error {
		if err := write(tx); err != nil {
			return err
		}
		return checkFence(ctx, tx, r.fence)
	})
}

// writeChangedState stores the state unless the database already has it. No batch may be running.
func (r *syncRun) writeChangedState(ctx context.Context, tx *database.Tx) error {
	encoded := r.encodeState()
	if encoded == r.storedState {
		return nil
	}
	tx.AfterCommit(func() { r.storedState = encoded })
	return writeState(ctx, tx, encoded)
}
