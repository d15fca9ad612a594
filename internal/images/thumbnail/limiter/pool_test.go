package limiter

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// countAdmittedImages calls Acquire for each estimate without releasing, and returns how many calls succeeded.
func countAdmittedImages(t *testing.T, cores int, estimates ...MemoryEstimate) (count int) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(cores, 256<<20)
		running := atomic.Int32{}
		ctx, cancel := context.WithCancel(t.Context())
		for _, estimate := range estimates {
			go func() {
				if reservation, err := pool.Acquire(ctx, estimate); err == nil {
					running.Add(1)
					<-ctx.Done()
					reservation.Release()
				}
			}()
			synctest.Wait()
		}
		count = int(running.Load())
		cancel()
		time.Sleep(2 * idleTimeout)
		synctest.Wait()
		require.True(t, pool.memory.TryAcquire(256<<20), "all memory was released")
		require.True(t, pool.cores.TryAcquire(int64(cores)), "all cores were released")
		require.Empty(t, pool.freeArenas, "an idle pool keeps no buffers")
	})
	return count
}

func TestCoresAndMemoryLimitConcurrentImages(t *testing.T) {
	photos := make([]MemoryEstimate, 80)
	oversized := MemoryEstimate{External: 1 << 30}
	require.Equal(t, 2, countAdmittedImages(t, 2, photos...))
	require.Equal(t, 8, countAdmittedImages(t, 64, photos...))
	require.Equal(t, 1, countAdmittedImages(t, 64, oversized, oversized, MemoryEstimate{}),
		"an image above the memory limit runs exclusively")
	require.Equal(t, 1, countAdmittedImages(t, 64, MemoryEstimate{}, oversized, MemoryEstimate{}),
		"small images do not starve an oversized image")
}

func TestRunTasksRunsEachTaskOnceAndRecoversPanics(t *testing.T) {
	reservation, err := NewPool(4, 256<<20).Acquire(t.Context(), MemoryEstimate{})
	require.NoError(t, err)
	defer reservation.Release()

	var done [500]atomic.Int32
	err = reservation.RunTasks(len(done), func(task int) error {
		done[task].Add(1)
		return nil
	})
	require.NoError(t, err)
	for task := range done {
		require.EqualValues(t, 1, done[task].Load())
	}
	require.ErrorContains(t, reservation.RunTasks(500, func(int) error { panic("bad index") }), "bad index")
	require.Equal(t, 3, reservation.AcquireIdleCores(500), "the extra workers released their cores")
}

func TestAllocateBytesFallsBackToTheHeap(t *testing.T) {
	reservation, err := NewPool(1, 256<<20).Acquire(t.Context(), MemoryEstimate{})
	require.NoError(t, err)
	defer reservation.Release()
	first := reservation.AllocateBytes(arenaSize - 1)
	second := reservation.AllocateBytes(100)
	first[len(first)-1], second[0] = 1, 2
	require.Len(t, second, 100)
	require.EqualValues(t, 1, first[len(first)-1])
}
