package search

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/search/memindex"
	"aftersave/internal/updatelog"
	"aftersave/internal/validation"
)

const (
	pollInterval = time.Second
	// While more than maxIdleUpdates products change in each pollInterval, only a query makes the replica apply them.
	// A bulk load that nobody reads is then applied once, and does not compete with its own saves and jobs.
	maxIdleUpdates = 500
)

var errIndexLoading = validation.New(validation.CodeSearchIndexLoading, nil)

// catchUpResult is an index that contains every change that was committed before it was requested, or an error.
type catchUpResult struct {
	memory *memindex.Index
	err    error
}

// follower keeps a replica current. One goroutine owns the fields below the channels.
type follower struct {
	index    *Index
	log      *zap.Logger
	requests chan chan<- catchUpResult
	// loaded is closed after the first load.
	loaded chan struct{}
	// compacted receives the result of a compaction, or nil if that failed.
	compacted chan *replica

	// current is nil before the first load, and after the position in the log was lost.
	current      *replica
	isCompacting bool
	markLoaded   func()
	goroutines   sync.WaitGroup
}

// StartReplica loads the in-memory index in the background, and keeps it current until stop is called.
// FindProducts and SuggestNames require it. A process that only runs jobs does not.
func (x *Index) StartReplica(log *zap.Logger) (stop func()) {
	f := &follower{
		index:     x,
		log:       log,
		requests:  make(chan chan<- catchUpResult),
		loaded:    make(chan struct{}),
		compacted: make(chan *replica, 1),
	}
	f.markLoaded = sync.OnceFunc(func() { close(f.loaded) })
	x.follower = f
	ctx, cancel := context.WithCancel(context.Background())
	f.goroutines.Go(func() { f.followLog(ctx) })
	return func() {
		cancel()
		f.goroutines.Wait()
	}
}

// WaitUntilLoaded returns an error if ctx ends before the first load of the in-memory index does.
// It returns nil in a process that has no such index.
func (x *Index) WaitUntilLoaded(ctx context.Context) error {
	if x.follower == nil {
		return nil
	}
	select {
	case <-x.follower.loaded:
		return nil
	case <-ctx.Done():
		return errIndexLoading
	}
}

// getCurrentMemory returns an index that contains every change that was committed before the call.
// Concurrent calls share one read of the log.
func (f *follower) getCurrentMemory(ctx context.Context) (*memindex.Index, error) {
	reply := make(chan catchUpResult, 1)
	select {
	case f.requests <- reply:
	case <-ctx.Done():
		return nil, f.explainTimeout(ctx)
	}
	select {
	case result := <-reply:
		return result.memory, result.err
	case <-ctx.Done():
		return nil, f.explainTimeout(ctx)
	}
}

func (f *follower) explainTimeout(ctx context.Context) error {
	select {
	case <-f.loaded:
		return ctx.Err()
	default:
		return errIndexLoading
	}
}

func (f *follower) followLog(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	f.pollLog(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case reply := <-f.requests:
			f.answerRequests(ctx, reply)
		case <-ticker.C:
			f.pollLog(ctx)
		case compacted := <-f.compacted:
			f.isCompacting = false
			if compacted != nil {
				f.current = compacted
			}
		}
	}
}

// answerRequests catches up once for first, and for all other requests that are waiting.
func (f *follower) answerRequests(ctx context.Context, first chan<- catchUpResult) {
	replies := []chan<- catchUpResult{first}
	for hasMore := true; hasMore; {
		select {
		case reply := <-f.requests:
			replies = append(replies, reply)
		default:
			hasMore = false
		}
	}
	var result catchUpResult
	if _, result.err = f.readLog(ctx); result.err == nil {
		result.memory = f.current.memory
		result.err = f.current.applyPendingIDs(ctx)
	}
	for _, reply := range replies {
		reply <- result
	}
}

// pollLog keeps the position in the log, and leaves little for the next query to apply. It ignores errors, because
// the next poll or query repeats the work, and a query reports them.
func (f *follower) pollLog(ctx context.Context) {
	idCount, err := f.readLog(ctx)
	if err != nil || idCount > maxIdleUpdates {
		return
	}
	if f.current.applyPendingIDs(ctx) != nil {
		return
	}
	if f.index.enqueueRepairs(ctx, f.current.undecodableIDs) == nil {
		f.current.undecodableIDs = nil
	}
	if !f.isCompacting && f.current.memory.NeedsCompaction() {
		f.isCompacting = true
		f.goroutines.Go(func() {
			compacted, _ := f.loadReplica(ctx, "compaction")
			f.compacted <- compacted
		})
	}
}

// readLog reads the log into f.current, which it first loads if there is none or its position is lost.
func (f *follower) readLog(ctx context.Context) (idCount int, err error) {
	if f.current != nil {
		idCount, err = f.current.readLog(ctx)
		if !errors.Is(err, updatelog.ErrPositionLost) {
			return idCount, err
		}
		f.log.Warn("the search index is out of step with the database, and is loaded again", zap.Error(err))
		f.current = nil
	}
	f.current, err = f.loadReplica(ctx, "start")
	if err != nil {
		return 0, err
	}
	f.markLoaded()
	return f.current.readLog(ctx)
}

func (f *follower) loadReplica(ctx context.Context, reason string) (*replica, error) {
	startTime := time.Now()
	loaded, err := f.index.loadReplica(ctx)
	if err != nil {
		if ctx.Err() == nil {
			f.log.Warn("the search index could not be loaded", zap.String("reason", reason), zap.Error(err))
		}
		return nil, err
	}
	f.log.Info("search index loaded",
		zap.String("reason", reason),
		zap.Int("products", loaded.memory.CountProducts()),
		zap.Int64("load_ms", time.Since(startTime).Milliseconds()),
	)
	return loaded, nil
}
