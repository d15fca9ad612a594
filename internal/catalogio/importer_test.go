package catalogio

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/outbound"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// openImporter returns an importer with its own connections, as a separate process has. It starts no workers,
// so the test saves each chunk explicitly.
func openImporter(t *testing.T, backend testenv.Backend) *Importer {
	db, redis := backend.Open(t)
	guard, err := outbound.New(outbound.Options{})
	require.NoError(t, err)
	queue := jobs.New(db, redis, latency.NewRecorder(zap.NewNop(), time.Second), zap.NewNop())
	catalog := product.NewCatalog(db, redis, queue, view.NewAdapter(guard))
	t.Cleanup(catalog.Close)
	return NewImporter(db, queue, catalog, imagedir.Directory{})
}

func startImport(t *testing.T, im *Importer, content string, request Request) *importRecord {
	report, err := im.StartImport(t.Context(), strings.NewReader(content), int64(len(content)), request)
	require.NoError(t, err)
	return reloadRecord(t, im, report.ID)
}

func reloadRecord(t *testing.T, im *Importer, id int64) *importRecord {
	record, err := im.readRecord(t.Context(), id)
	require.NoError(t, err)
	return record
}

func countTableRows(t *testing.T, im *Importer, table string) (rowCount int) {
	require.NoError(t, im.db.GetContext(t.Context(), &rowCount, "SELECT COUNT(*) FROM aftersave_"+table))
	return rowCount
}

func TestAnotherWorkerResumesWithoutDuplicates(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		first := openImporter(t, backend)
		second := openImporter(t, backend)
		// The rows have no keys, and names repeat across chunks, so only the stored position prevents duplicates.
		content := "name,stock"
		for i := range maxChunkRows + 20 {
			content += fmt.Sprintf("\nMug %d,%d", i%7, i)
		}
		record := startImport(t, first, content, Request{})
		require.NoError(t, first.saveChunk(t.Context(), record))

		// The first worker reads the next chunk, but the second worker saves it first.
		record = reloadRecord(t, first, record.ID)
		rows, err := first.readNextChunk(t.Context(), record)
		require.NoError(t, err)
		require.NoError(t, second.saveChunk(t.Context(), reloadRecord(t, second, record.ID)))
		require.ErrorIs(t, first.saveRows(t.Context(), record, rows), errStaleAttempt)

		record = reloadRecord(t, second, record.ID)
		require.Equal(t, StateDone, record.State)
		require.Equal(t, Counts{Created: maxChunkRows + 20}, record.Counts)
		require.Equal(t, maxChunkRows+20, countTableRows(t, first, "products"))
		require.Zero(t, countTableRows(t, first, "import_chunks"))
	})
}

func TestImportWritesNotifiableChangesOnlyWithNotify(t *testing.T) {
	im := openImporter(t, testenv.NewSQLiteBackend(t))
	require.NoError(t, im.saveChunk(t.Context(), startImport(t, im, "name\nMug", Request{})))
	dryRun := startImport(t, im, "name,category\nCup,Kitchen", Request{Notify: true, DryRun: true})
	require.NoError(t, im.saveChunk(t.Context(), dryRun))
	require.Zero(t, countTableRows(t, im, "changes WHERE notifiable = 1")+countTableRows(t, im, "categories"))
	require.NoError(t, im.saveChunk(t.Context(), startImport(t, im, "name\nJug", Request{Notify: true})))
	require.Equal(t, 1, countTableRows(t, im, "changes WHERE notifiable = 1"))
}

func TestExpiredImportsAreDeleted(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		im := openImporter(t, backend)
		dryRun := startImport(t, im, "name,price\nMug,x", Request{DryRun: true})
		require.NoError(t, im.saveChunk(t.Context(), dryRun))
		startImport(t, im, "name\nStill waiting", Request{})
		countRowsAfterExpiry := func(days int) []int {
			require.NoError(t, im.db.Write(t.Context(), func(tx *database.Tx) error {
				startedAt := im.db.Now().Add(-time.Duration(days) * 24 * time.Hour)
				_, err := tx.ExecContext(t.Context(), "UPDATE aftersave_imports SET started_at = ?", int64(startedAt))
				return err
			}))
			require.NoError(t, im.DeleteExpiredImports(t.Context(), nil))
			return []int{
				countTableRows(t, im, "imports"),
				countTableRows(t, im, "import_chunks"),
				countTableRows(t, im, "import_errors"),
			}
		}
		require.Equal(t, []int{2, 2, 1}, countRowsAfterExpiry(0))
		require.Equal(t, []int{2, 1, 1}, countRowsAfterExpiry(2))
		_, err := im.ConfirmDryRun(t.Context(), dryRun.ID)
		require.ErrorIs(t, err, ErrNotConfirmable)
		require.Equal(t, []int{1, 1, 0}, countRowsAfterExpiry(31))
	})
}
