package limiter

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

const (
	// MaxWorkers is the maximum number of cores that one image uses.
	MaxWorkers    = 4
	cacheLineSize = 64
)

// Reservation holds the core and the memory that a Pool granted to one image.
type Reservation struct {
	ctx            context.Context
	pool           *Pool
	reservedBytes  int64
	hasLargeHeap   bool
	arena          []byte
	allocatedBytes atomic.Int64
}

// AllocateBytes returns an uninitialized buffer of n bytes that is valid until Release. It allocates on the heap when
// the arena is exhausted.
func (r *Reservation) AllocateBytes(n int) []byte {
	aligned := (n + cacheLineSize - 1) &^ (cacheLineSize - 1)
	end := int(r.allocatedBytes.Add(int64(aligned)))
	if end > len(r.arena) {
		return make([]byte, n)
	}
	return r.arena[end-aligned:][:n:n]
}

// Release returns the core and the memory to the pool.
func (r *Reservation) Release() {
	if r.hasLargeHeap {
		// Without a collection here, the next image would allocate while this image's garbage is still resident.
		debug.FreeOSMemory()
	}
	r.pool.releaseArena(r.arena)
	r.pool.idleTimer.Reset(idleTimeout)
	r.pool.cores.Release(1)
	r.pool.memory.Release(r.reservedBytes)
}

// AcquireIdleCores acquires, without blocking, the additional cores that taskCount tasks can use, and returns their
// number. It acquires none while another image waits for a core.
func (r *Reservation) AcquireIdleCores(taskCount int) (cores int) {
	for cores+1 < min(taskCount, MaxWorkers) && r.pool.cores.TryAcquire(1) {
		cores++
	}
	return cores
}

// ReleaseCores releases cores that AcquireIdleCores acquired.
func (r *Reservation) ReleaseCores(cores int) {
	r.pool.cores.Release(int64(cores))
}

// HasIdleCore reports whether RunWorkers could currently acquire a second core.
func (r *Reservation) HasIdleCore() bool {
	cores := r.AcquireIdleCores(2)
	r.ReleaseCores(cores)
	return cores > 0
}

// RunWorkers calls work on the reserved core and on each idle core that it can acquire. Together, the iterators yield
// each index below taskCount once. A panic is returned as an error, and the first error stops all iterators.
func (r *Reservation) RunWorkers(taskCount int, work func(tasks iter.Seq[int]) error) error {
	var next atomic.Int64
	tasks := func(yield func(int) bool) {
		for r.ctx.Err() == nil {
			task := int(next.Add(1)) - 1
			if task >= taskCount || !yield(task) {
				return
			}
		}
	}
	var workerErrors [MaxWorkers]error
	runWorker := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				workerErrors[worker] = fmt.Errorf("%v", cause)
			}
			next.Store(int64(taskCount))
		}()
		workerErrors[worker] = work(tasks)
	}
	var extraWorkers sync.WaitGroup
	for index := range r.AcquireIdleCores(taskCount) {
		extraWorkers.Go(func() {
			defer r.ReleaseCores(1)
			runWorker(1 + index)
		})
	}
	runWorker(0)
	extraWorkers.Wait()
	return cmp.Or(r.ctx.Err(), cmp.Or(workerErrors[:]...))
}

// RunTasks calls runTask for each index below taskCount. It is RunWorkers for tasks without per-worker state.
func (r *Reservation) RunTasks(taskCount int, runTask func(task int) error) error {
	return r.RunWorkers(taskCount, func(tasks iter.Seq[int]) error {
		for task := range tasks {
			if err := runTask(task); err != nil {
				return err
			}
		}
		return nil
	})
}
