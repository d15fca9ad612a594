package database

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	maxBatchSize = 512
	batchTimeout = 10 * time.Second
	// minOverlapSize is the size from which a batch gains more by starting than by growing.
	minOverlapSize = 20
)

var errRetryIndividually = errors.New("retry each input individually")

// BatchFunc returns one output for each of inputs, in the same order. It can be called again with
// the same inputs after a failure, so it must not modify them, and must build new outputs on each call.
type BatchFunc[In, Out any] func(ctx context.Context, inputs []In) ([]Out, error)

// Batcher serves many callers with one query or commit. Inputs that arrive while a batch is running
// share the next batch; no timer delays them. A caller receives only the output of the attempt that succeeded.
type Batcher[In, Out any] struct {
	// Overlap lets a large batch start while one other batch is running. Set it before the first call of Do.
	Overlap bool

	runBatch  BatchFunc[In, Out]
	runSingle BatchFunc[In, Out]

	mu           sync.Mutex
	queued       []*pendingBatch[In, Out]
	runningCount int
}

type pendingBatch[In, Out any] struct {
	inputs  []In
	outputs []Out
	err     error
	done    chan struct{}
}

// NewBatcher returns a Batcher that calls run outside any transaction.
func NewBatcher[In, Out any](run BatchFunc[In, Out]) *Batcher[In, Out] {
	return &Batcher[In, Out]{runBatch: run, runSingle: run}
}

// NewWriteBatcher returns a Batcher that calls write in one transaction for each batch.
// The contract of BatchFunc applies to write.
func NewWriteBatcher[In, Out any](db *DB, write func(context.Context, *Tx, []In) ([]Out, error)) *Batcher[In, Out] {
	runIn := func(transact func(context.Context, func(*Tx) error) error) BatchFunc[In, Out] {
		return func(ctx context.Context, inputs []In) (outputs []Out, err error) {
			err = transact(ctx, func(tx *Tx) error {
				outputs, err = write(ctx, tx, inputs)
				return err
			})
			return outputs, err
		}
	}
	return &Batcher[In, Out]{runBatch: runIn(db.runTransaction), runSingle: runIn(db.Write)}
}

// Do returns the output for input. When a batch fails, each of its inputs is retried individually, outside
// the queue, so that an invalid or blocked input neither fails nor delays the others.
// A batch is shared by all of its callers, so ctx cannot cancel it.
func (b *Batcher[In, Out]) Do(ctx context.Context, input In) (Out, error) {
	var zero Out
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	batch, index := b.enqueue(input)
	<-batch.done
	if batch.err == nil {
		return batch.outputs[index], nil
	}
	if !errors.Is(batch.err, errRetryIndividually) {
		return zero, batch.err
	}
	outputs, err := b.runSingle.callWithTimeout([]In{input})
	if err != nil {
		return zero, err
	}
	return outputs[0], nil
}

// enqueue adds input to the last queued batch, and returns that batch and the index of input in it.
func (b *Batcher[In, Out]) enqueue(input In) (*pendingBatch[In, Out], int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queued) == 0 || len(b.queued[len(b.queued)-1].inputs) == maxBatchSize {
		b.queued = append(b.queued, &pendingBatch[In, Out]{done: make(chan struct{})})
	}
	batch := b.queued[len(b.queued)-1]
	batch.inputs = append(batch.inputs, input)
	if b.canStartBatch() {
		b.runningCount++
		go b.runQueuedBatches()
	}
	return batch, len(batch.inputs) - 1
}

// canStartBatch reports whether the first queued batch may run beside the running ones.
func (b *Batcher[In, Out]) canStartBatch() bool {
	if len(b.queued) == 0 {
		return false
	}
	if b.runningCount == 0 {
		return true
	}
	return b.Overlap && b.runningCount == 1 && len(b.queued[0].inputs) >= minOverlapSize
}

func (b *Batcher[In, Out]) runQueuedBatches() {
	for {
		// Yielding lets callers that are already runnable join this batch.
		runtime.Gosched()
		batch := b.dequeueBatch()
		if batch == nil {
			return
		}
		batch.outputs, batch.err = b.runBatch.callWithTimeout(batch.inputs)
		if batch.err != nil && !isUnreachable(batch.err) {
			batch.err = errRetryIndividually
		}
		close(batch.done)
	}
}

// dequeueBatch returns the next batch for the calling goroutine, or nil if that goroutine should exit.
func (b *Batcher[In, Out]) dequeueBatch() *pendingBatch[In, Out] {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runningCount--
	if !b.canStartBatch() {
		return nil
	}
	b.runningCount++
	batch := b.queued[0]
	b.queued = slices.Delete(b.queued, 0, 1)
	return batch
}

// callWithTimeout calls run with batchTimeout, and returns a panic or a wrong output count as an error.
func (run BatchFunc[In, Out]) callWithTimeout(inputs []In) (outputs []Out, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), batchTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	outputs, err = run(ctx, inputs)
	if err == nil && len(outputs) != len(inputs) {
		return nil, fmt.Errorf("batch returned %d outputs for %d inputs", len(outputs), len(inputs))
	}
	return outputs, err
}
