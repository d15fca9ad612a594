package product

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

func TestLoadForJobConfirmsAMissingProductOnThePrimary(t *testing.T) {
	t.Parallel()
	c := openCatalog(t, testenv.NewMySQLBackend(t))
	saved := mustSave(t, c, Change{Input: parseInput(t, `{"name": "Mug"}`), Uploads: []Upload{{ID: "photo"}}})
	// An empty schema represents a replica that has not received the product.
	replica, _ := testenv.NewMySQLBackend(t).Open(t)
	c.loadBatcher = database.NewBatcher(func(ctx context.Context, ids []int64) ([]*Product, error) {
		return c.loadJobProducts(ctx, replica, ids, noLock)
	})

	p, err := c.LoadForJob(t.Context(), &jobs.Job{Key: saved.ID})
	require.NoError(t, err)
	assert.False(t, p.Deleted)
	assert.Len(t, p.Images, 1)

	mustSave(t, c, Change{Op: Delete, Target: Target{ID: saved.ID}})
	p, err = c.LoadForJob(t.Context(), &jobs.Job{Key: saved.ID})
	require.NoError(t, err)
	assert.Equal(t, &Product{ID: saved.ID, Deleted: true}, p)
}
