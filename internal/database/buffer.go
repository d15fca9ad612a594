package database

import "context"

// CommitBuffer collects one type of write during a transaction, and flushes it directly before the commit.
// The rows that it writes are therefore locked last by every transaction, which prevents deadlocks.
type CommitBuffer[T any] struct {
	flush func(context.Context, *Tx, []T) error
}

// NewCommitBuffer returns a buffer that calls flush once for each transaction that added items to it.
func NewCommitBuffer[T any](flush func(context.Context, *Tx, []T) error) *CommitBuffer[T] {
	return &CommitBuffer[T]{flush}
}

// Add appends items to those that tx flushes at its commit.
func (b *CommitBuffer[T]) Add(tx *Tx, items ...T) {
	for _, existing := range tx.buffers {
		if buffered, ok := existing.(*bufferedItems[T]); ok && buffered.buffer == b {
			buffered.items = append(buffered.items, items...)
			return
		}
	}
	tx.buffers = append(tx.buffers, &bufferedItems[T]{buffer: b, items: append([]T(nil), items...)})
}

// bufferedWrite hides the item type of bufferedItems from Tx.
type bufferedWrite interface {
	flush(context.Context, *Tx) error
}

type bufferedItems[T any] struct {
	buffer *CommitBuffer[T]
	items  []T
}

func (b *bufferedItems[T]) flush(ctx context.Context, tx *Tx) error {
	return b.buffer.flush(ctx, tx, b.items)
}

func (tx *Tx) flushBuffers(ctx context.Context) error {
	for _, buffered := range tx.buffers {
		if err := buffered.flush(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}
