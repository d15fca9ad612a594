package product

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/latency"
)

// openCatalog starts no workers, so the jobs and change records of each save remain in the database.
func openCatalog(t testing.TB, backend testenv.Backend) *Catalog {
	db, redis := backend.Open(t)
	queue := jobs.New(db, redis, latency.NewRecorder(zap.NewNop(), time.Hour), zap.NewNop())
	c := NewCatalog(db, redis, queue, newTestAdapter(t))
	t.Cleanup(c.Close)
	return c
}

func parseInput(t require.TestingT, text string) Input {
	input, err := ParseJSON([]byte(text))
	require.NoError(t, err)
	return input
}

func mustSave(t testing.TB, c *Catalog, change Change) Product {
	t.Helper()
	result, err := c.Save(t.Context(), change)
	require.NoError(t, err)
	return result.Product
}

func loadProduct(t testing.TB, c *Catalog, id int64) Product {
	t.Helper()
	products, err := c.LoadProducts(t.Context(), []int64{id})
	require.NoError(t, err)
	require.Len(t, products, 1)
	return products[0]
}

// testAdapter replaces view.Adapter, which these tests cannot import because view imports this package.
type testAdapter struct{ *outbound.Guard }

func newTestAdapter(t testing.TB) testAdapter {
	guard, err := outbound.New(outbound.Options{})
	require.NoError(t, err)
	return testAdapter{Guard: guard}
}

func (testAdapter) NormalizeURL(url string) string { return outbound.NormalizeURL(url) }

func (testAdapter) BuildOriginalPath(imageID string) string {
	return storage.BuildOriginalPath(imageID)
}

func (testAdapter) GenerateImageID() string { return storage.NewID() }

func (testAdapter) EncodeProduct(p *Product) ([]byte, error) { return json.Marshal(p) }
