package product

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

// failFirstBatch rolls back the first batch of c after it has applied every change, as a lock timeout in its last
// statement does. It prepends extraChanges to that batch, so that the content of the batch is deterministic.
func failFirstBatch(c *Catalog, extraChanges ...Change) {
	var hasFailed atomic.Bool
	saveBatch := func(ctx context.Context, tx *database.Tx, changes []*validatedChange) ([]Result, error) {
		if hasFailed.Swap(true) {
			return c.saveBatch(ctx, tx, changes)
		}
		_, err := c.saveBatch(ctx, tx, append(c.validateChanges(extraChanges), changes...))
		return nil, errors.Join(err, errors.New("lock wait timeout"))
	}
	c.saveBatcher = database.NewWriteBatcher(c.db, saveBatch)
}

func TestRetriedSaveReportsItsLastAttempt(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		id := mustSave(t, c, Change{Input: parseInput(t, `{"name": "Mug"}`)}).ID
		patch := Change{Op: Patch, Target: Target{ID: id}, IfVersion: []int64{1}, Input: parseInput(t, `{"stock": 7}`)}
		create := Change{Input: parseInput(t, `{"name": "Bowl", "external_id": "b-1"}`)}
		for outcome, change := range map[Outcome]Change{Updated: patch, Created: create} {
			// The first attempt rejects change because of its prepended copy, which is then rolled back.
			failFirstBatch(c, change)
			result, err := c.Save(t.Context(), change)
			require.NoError(t, err)
			assert.Equal(t, outcome, result.Outcome)
			assert.Equal(t, result.Product.Version, loadProduct(t, c, result.Product.ID).Version)
		}
	})
}

func TestConcurrentIncrementsEqualTheAcknowledgedCount(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const clientCount, incrementCount = 6, 5
		catalogs := []*Catalog{openCatalog(t, backend), openCatalog(t, backend)}
		target := Target{ID: mustSave(t, catalogs[0], Change{Input: parseInput(t, `{"name": "Mug", "stock": 0}`)}).ID}
		for _, c := range catalogs {
			failFirstBatch(c, Change{Op: Patch, Target: target, Input: parseInput(t, `{"name": "Cup"}`)})
		}
		var clients sync.WaitGroup
		for client := range clientCount {
			c := catalogs[client%2]
			clients.Go(func() {
				for acknowledged := 0; acknowledged < incrementCount; {
					p := loadProduct(t, c, target.ID)
					increment := Input{Stock: NewField(new(*p.Stock + 1))}
					change := Change{Op: Patch, Target: target, IfVersion: []int64{p.Version}, Input: increment}
					_, err := c.Save(t.Context(), change)
					if err == nil {
						acknowledged++
					} else if !assert.ErrorIs(t, err, ErrVersionConflict) {
						return
					}
				}
			})
		}
		clients.Wait()
		assert.EqualValues(t, clientCount*incrementCount, *loadProduct(t, catalogs[0], target.ID).Stock)
	})
}

func TestConcurrentRepeatOfAStoredRequestIsNeverRejected(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		catalogs := []*Catalog{openCatalog(t, backend), openCatalog(t, backend), openCatalog(t, backend)}
		target := Target{ExternalID: "m-1"}
		stockInput := parseInput(t, `{"stock": 1}`)
		for _, change := range []Change{
			{IdempotencyKey: "create", Input: parseInput(t, `{"name": "Mug", "external_id": "m-1"}`)},
			{IdempotencyKey: "patch", Op: Patch, Target: target, IfVersion: []int64{1}, Input: stockInput},
			{IdempotencyKey: "delete", Op: Delete, Target: target},
		} {
			var clients sync.WaitGroup
			for _, c := range catalogs {
				clients.Go(func() {
					_, err := c.Save(t.Context(), change)
					assert.NoError(t, err, change.IdempotencyKey)
				})
			}
			clients.Wait()
		}
	})
}

func TestUpdatedAtIncreasesWhenTheClockGoesBack(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		target := Target{ID: mustSave(t, c, Change{Input: parseInput(t, `{"name": "Mug"}`)}).ID}
		require.NoError(t, c.db.Write(t.Context(), func(tx *database.Tx) error {
			return tx.ExecDeferred(t.Context(), "UPDATE aftersave_products SET updated_at = updated_at + 3600000000")
		}))
		before := loadProduct(t, c, target.ID)
		results, err := c.SaveAll(t.Context(), []Change{
			{Op: Patch, Target: target, Input: parseInput(t, `{"stock": 1}`)},
			{Op: Patch, Target: target, Input: parseInput(t, `{"stock": 2}`)},
		}, nil)
		require.NoError(t, err)
		assert.Greater(t, results[0].Product.UpdatedAt, before.UpdatedAt)
		assert.Greater(t, results[1].Product.UpdatedAt, results[0].Product.UpdatedAt)
		assert.Equal(t, results[1].Product.UpdatedAt, loadProduct(t, c, target.ID).UpdatedAt)
	})
}
