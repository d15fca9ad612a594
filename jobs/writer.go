package jobs

import (
	"context"

	"aftersave/internal/database"
)

// Writer batches one type of database write. The items that a step stages are committed with its checkpoint,
// and only while the job holds its lease, so that a frozen worker cannot overwrite newer results. The write
// function receives the items of many jobs together. The items of a step that fails are discarded.
type Writer[T any] struct {
	write func(context.Context, *database.Tx, []T) error
}

// NewWriter returns a Writer that calls write. After a rollback, write is called again with the same items,
// so it must not modify them. The writers of one commit run in no particular order.
func NewWriter[T any](write func(context.Context, *database.Tx, []T) error) *Writer[T] {
	return &Writer[T]{write}
}

// Stage adds item to the job's next commit.
func (w *Writer[T]) Stage(job *Job, item T) {
	job.mu.Lock()
	defer job.mu.Unlock()
	job.staged = append(job.staged, &writeBatch[T]{w, []T{item}})
}

// stagedWrite hides the item type of a writeBatch from Job.
type stagedWrite interface {
	// mergeInto returns batches with these items added to their writer's batch.
	mergeInto(batches []stagedWrite) []stagedWrite
	apply(context.Context, *database.Tx) error
}

type writeBatch[T any] struct {
	writer *Writer[T]
	items  []T
}

func (b *writeBatch[T]) mergeInto(batches []stagedWrite) []stagedWrite {
	for _, other := range batches {
		if same, ok := other.(*writeBatch[T]); ok && same.writer == b.writer {
			same.items = append(same.items, b.items...)
			return batches
		}
	}
	return append(batches, &writeBatch[T]{b.writer, append([]T(nil), b.items...)})
}

func (b *writeBatch[T]) apply(ctx context.Context, tx *database.Tx) error {
	return b.writer.write(ctx, tx, b.items)
}
