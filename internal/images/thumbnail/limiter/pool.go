// Package limiter limits the CPU cores and the memory that concurrent image decodes use.
package limiter

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

const (
	// arenaSize is enough for all buffers of a camera photo. Arenas of this size are reused, which avoids thousands of
	// page faults per image. They are mapped outside the Go heap, so they do not raise the garbage collector's heap
	// target.
	arenaSize = 48 << 20
	// minArenaCharge is the minimum that an arena counts against the memory limit. It accounts for the pages that
	// earlier images left resident in a reused arena.
	minArenaCharge = 32 << 20
	// idleTimeout is the time after the last Release at which memory is returned to the operating system.
	idleTimeout = time.Second
)

// MemoryEstimate is the peak memory usage of one image, in bytes.
type MemoryEstimate struct {
	// Arena is requested from Reservation.AllocateBytes.
	Arena int
	// Heap is allocated by Go libraries.
	Heap int
	// External is allocated by C libraries or a child process.
	External int
}

// Pool grants a Reservation when one core and enough of memoryLimit are available.
type Pool struct {
	cores       *semaphore.Weighted
	memory      *semaphore.Weighted
	memoryLimit int

	mu         sync.Mutex
	freeArenas [][]byte
	idleTimer  *time.Timer
}

// NewPool returns a pool of coreCount cores and memoryLimit bytes.
func NewPool(coreCount, memoryLimit int) *Pool {
	p := &Pool{
		cores:       semaphore.NewWeighted(int64(coreCount)),
		memory:      semaphore.NewWeighted(int64(memoryLimit)),
		memoryLimit: memoryLimit,
	}
	p.idleTimer = time.AfterFunc(idleTimeout, p.releaseIdleMemory)
	p.idleTimer.Stop()
	return p
}

// Acquire blocks, in FIFO order, until a core and the estimated memory are available. An estimate above the memory
// limit reserves the whole limit, so that image runs exclusively.
func (p *Pool) Acquire(ctx context.Context, estimate MemoryEstimate) (*Reservation, error) {
	total := max(estimate.Arena, minArenaCharge) + estimate.Heap + estimate.External
	reservation := &Reservation{
		ctx:           ctx,
		pool:          p,
		reservedBytes: int64(min(total, p.memoryLimit)),
		hasLargeHeap:  estimate.Heap > minArenaCharge,
	}
	if err := p.memory.Acquire(ctx, reservation.reservedBytes); err != nil {
		return nil, err
	}
	if err := p.cores.Acquire(ctx, 1); err != nil {
		p.memory.Release(reservation.reservedBytes)
		return nil, err
	}
	p.idleTimer.Stop()
	arena, err := p.acquireArena(max(estimate.Arena, arenaSize))
	if err != nil {
		p.cores.Release(1)
		p.memory.Release(reservation.reservedBytes)
		return nil, fmt.Errorf("reserve %d MB for an image: %w", estimate.Arena>>20, err)
	}
	reservation.arena = arena
	if total > 2*arenaSize {
		// Free arenas are not counted against memoryLimit, so they must not stay mapped beside a large image.
		p.unmapFreeArenas()
	}
	return reservation, nil
}

func (p *Pool) acquireArena(size int) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.freeArenas) - 1
	if size == arenaSize && last >= 0 {
		arena := p.freeArenas[last]
		p.freeArenas = p.freeArenas[:last]
		return arena, nil
	}
	arena, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	preferHugePages(arena)
	return arena, nil
}

func (p *Pool) releaseArena(arena []byte) {
	if len(arena) != arenaSize {
		_ = unix.Munmap(arena) // Munmap fails only for a slice that Mmap did not return.
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.freeArenas = append(p.freeArenas, arena)
}

func (p *Pool) unmapFreeArenas() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, arena := range p.freeArenas {
		_ = unix.Munmap(arena)
	}
	p.freeArenas = nil
}

func (p *Pool) releaseIdleMemory() {
	p.unmapFreeArenas()
	debug.FreeOSMemory()
}
