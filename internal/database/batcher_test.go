package database_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestLargeBatchOverlapsOneRunningBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batchSizes := make(chan int, 100)
		release := make(chan struct{})
		batcher := database.NewBatcher(func(_ context.Context, inputs []int) ([]int, error) {
			batchSizes <- len(inputs)
			<-release
			return slices.Clone(inputs), nil
		})
		batcher.Overlap = true
		var callers sync.WaitGroup
		startCallers := func(count int) {
			for input := range count {
				callers.Go(func() {
					output, err := batcher.Do(t.Context(), input)
					assert.NoError(t, err)
					assert.Equal(t, input, output)
				})
			}
			synctest.Wait()
		}
		startCallers(1)
		servedCount := <-batchSizes
		startCallers(99)
		secondSize := <-batchSizes
		require.GreaterOrEqual(t, secondSize, 20)
		require.Empty(t, batchSizes, "at most two batches run at once")

		close(release)
		callers.Wait()
		servedCount += secondSize
		for len(batchSizes) > 0 {
			servedCount += <-batchSizes
		}
		require.Equal(t, 100, servedCount)
	})
}

func TestBatcherSharesCommitsAndIsolatesFailingInputs(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		var sharedCommit atomic.Bool
		errRejected := errors.New("rejected")
		writeNames := func(ctx context.Context, tx *database.Tx, names []string) ([]string, error) {
			if len(names) > 1 {
				sharedCommit.Store(true)
			}
			var rows database.Rows
			for _, name := range names {
				rows = append(rows, []any{name, "x"})
			}
			if err := tx.Insert(ctx, settings, rows); err != nil {
				return nil, err
			}
			if slices.Contains(names, "item 13") {
				return nil, errRejected
			}
			if slices.Contains(names, "item 27") {
				panic("broken")
			}
			return slices.Clone(names), nil
		}
		batcher := database.NewWriteBatcher(db, writeNames)
		outputs := make([]string, 60)
		errs := make([]error, len(outputs))
		var writers sync.WaitGroup
		for i := range outputs {
			writers.Go(func() { outputs[i], errs[i] = batcher.Do(t.Context(), fmt.Sprint("item ", i)) })
		}
		writers.Wait()

		for i, err := range errs {
			switch i {
			case 13:
				require.ErrorIs(t, err, errRejected)
			case 27:
				require.ErrorContains(t, err, "broken")
			default:
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint("item ", i), outputs[i])
			}
		}
		var storedCount int
		require.NoError(t, db.Get(&storedCount, "SELECT COUNT(*) FROM aftersave_settings WHERE name LIKE 'item %'"))
		assert.Equal(t, 58, storedCount)
		assert.True(t, sharedCommit.Load())
	})
}
