package faults

import (
	"sync"
	"testing"

	"aftersave/internal/testenv"
)

// barrier blocks a job or a commit at a known point, so that a test injects its fault deterministically.
type barrier struct {
	reached, released    chan struct{}
	markReached, release func()
}

func newBarrier(t testing.TB) *barrier {
	b := &barrier{reached: make(chan struct{}), released: make(chan struct{})}
	b.markReached = sync.OnceFunc(func() { close(b.reached) })
	b.release = sync.OnceFunc(func() { close(b.released) })
	t.Cleanup(b.release)
	return b
}

func (b *barrier) waitForRelease() {
	b.markReached()
	<-b.released
}

func (b *barrier) waitUntilReached(t testing.TB) {
	t.Helper()
	testenv.WaitUntil(t, "a goroutine to reach the barrier", func() bool { return isClosed(b.reached) })
}

// breakpoint is a barrier for the next message that contains text.
type breakpoint struct {
	*barrier
	text          []byte
	dropsResponse bool
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// runInBackground calls work in a goroutine, and returns a function that waits for its result.
func runInBackground[T any](work func() T) (await func() T) {
	result := make(chan T, 1)
	go func() { result <- work() }()
	return sync.OnceValue(func() T { return <-result })
}
