package source

import (
	"context"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/source/outbox"
)

const (
	checkInterval   = 3 * time.Second
	requeueInterval = time.Minute
	// periodicTimeout ends a call that waits for an unresponsive database.
	periodicTimeout = 10 * time.Second
)

// checkView starts the SyncKind job if it has work that no outbox row announces: a reconcile, or a change of
// the view's columns or of its readability.
func (s *Service) checkView(ctx context.Context) error {
	stored, err := readState(ctx, s.db)
	if err != nil {
		return err
	}
	// The job reports an unreadable view, unless it is paused for a schema migration.
	current, _ := readLayout(ctx, s.view)
	s.publishOwnedFields(stored, current)
	isUnchanged := current != nil && stored.matchesLayout(current) && stored.Error == ""
	if isUnchanged && stored.Current == nil && !stored.isReconcileDue(s.db.Now(), s.options.ReconcileInterval) {
		return nil
	}
	return s.poller.StartConsumer(ctx, outbox.QueueProducts)
}

// publishOwnedFields tells the catalogue which fields belong to the shop. The current layout is nil while the view is
// unreadable, and its last known columns then apply.
func (s *Service) publishOwnedFields(stored stateRow, current *layout) {
	columnNames := stored.Columns
	if current != nil {
		columnNames = current.listColumnNames()
	}
	s.catalog.SetSourceFields(listOwnedFields(columnNames))
}

// runRepeatedly calls run until ctx ends, and waits after each call for the interval that it returns.
// It logs the first of consecutive errors.
func (s *Service) runRepeatedly(
	ctx context.Context, operation string, run func(context.Context) (time.Duration, error),
) {
	isFailing := false
	for ctx.Err() == nil {
		runCtx, cancel := context.WithTimeout(ctx, periodicTimeout)
		interval, err := run(runCtx)
		cancel()
		if err != nil && !isFailing && ctx.Err() == nil {
			s.log.Warn("could not "+operation+"; retrying", zap.Error(err))
		}
		isFailing = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}

// repeatAtInterval adapts run to runRepeatedly.
func repeatAtInterval(
	interval time.Duration, run func(context.Context) error,
) func(context.Context) (time.Duration, error) {
	return func(ctx context.Context) (time.Duration, error) { return interval, run(ctx) }
}
