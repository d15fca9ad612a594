// Package source makes the products follow a view of the shop's own tables.
//
// The shop inserts a key into the outbox, never a payload, and the SyncKind job reads the view for that key's current
// row. So order and repeats do not matter, a missing row is a delete, and a reconcile is the same code over all keys.
// Start reading at sync.go.
package source

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/source/outbox"
	"aftersave/internal/source/shopview"
	"aftersave/jobs"
	"aftersave/product"
)

// Dependencies holds the services that a Service uses.
type Dependencies struct {
	DB             *database.DB
	Queue          *jobs.Queue
	Catalog        *product.Catalog
	ImageDirectory imagedir.Directory
	// JobSink is nil without a pipeline file.
	JobSink outbox.JobSink
	Log     *zap.Logger
}

// Service consumes the outbox, and reconciles the view with the products.
type Service struct {
	// Dispatcher consumes the outbox rows that have a kind.
	Dispatcher *outbox.Dispatcher

	options        Options
	db             *database.DB
	queue          *jobs.Queue
	catalog        *product.Catalog
	imageDirectory imagedir.Directory
	log            *zap.Logger
	// view is nil without --source-view.
	view   *shopview.View
	poller *outbox.Poller
	// keptKeys is nil unless a reconcile is running in this process.
	keptKeys atomic.Pointer[keyList]
}

// New returns nil if the process has no use for the outbox: on SQLite, or with neither a view nor a JobSink.
func New(ctx context.Context, options Options, dependencies Dependencies) (*Service, error) {
	db := dependencies.DB
	if db.Dialect != database.MySQL || options.View == "" && dependencies.JobSink == nil {
		return nil, nil
	}
	s := &Service{
		Dispatcher:     outbox.NewDispatcher(db, dependencies.JobSink),
		options:        options,
		db:             db,
		queue:          dependencies.Queue,
		catalog:        dependencies.Catalog,
		imageDirectory: dependencies.ImageDirectory,
		log:            dependencies.Log,
	}
	kindsByQueue := map[outbox.Queue]string{outbox.QueueJobs: outbox.DispatchKind}
	if options.View != "" {
		kindsByQueue[outbox.QueueProducts] = SyncKind
		if err := s.openView(ctx); err != nil {
			return nil, fmt.Errorf("--source-view: %w", err)
		}
	}
	s.poller = outbox.NewPoller(db, s.queue, kindsByQueue)
	return s, nil
}

// openView fails for an unreadable view only if that view has never been read. A view that breaks later must not
// keep the process from serving the storefront.
func (s *Service) openView(ctx context.Context) error {
	name, err := shopview.ParseName(s.options.View)
	if err != nil {
		return err
	}
	s.view = shopview.New(s.db, name)
	stored, err := readState(ctx, s.db)
	if err != nil {
		return err
	}
	current, err := readLayout(ctx, s.view)
	if err != nil && stored.View != name.String() {
		return describeViewError(err)
	}
	s.publishOwnedFields(stored, current)
	return nil
}

// HasView reports whether the process has --source-view. The receiver may be nil.
func (s *Service) HasView() bool { return s != nil && s.view != nil }

// Start polls in the background until stop is called. The receiver may be nil.
func (s *Service) Start(ctx context.Context) (stop func()) {
	if s == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var loops sync.WaitGroup
	requeueRejected := repeatAtInterval(requeueInterval, s.Dispatcher.RequeueRejected)
	loops.Go(func() { s.runRepeatedly(ctx, "poll the outbox", s.poller.Poll) })
	loops.Go(func() { s.runRepeatedly(ctx, "requeue rejected outbox rows", requeueRejected) })
	if s.HasView() {
		loops.Go(func() { s.runRepeatedly(ctx, "check the source view", repeatAtInterval(checkInterval, s.checkView)) })
	}
	return func() {
		cancel()
		loops.Wait()
	}
}
