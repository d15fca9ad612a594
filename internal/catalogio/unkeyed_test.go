package catalogio

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestSortedExportWithoutRowKeysMatchesByCells(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend, twoMugsAndABowl)
		f.runImport("name,description,price\nCup,red,1\nCup,blue,2\nPlate,,1\nPlate,,2")
		file := f.exportRecords()
		file.deleteColumns(rowKey)
		file[3][sku] = "7"
		for index, cell := range map[int]string{1: "6", 2: "5", 4: "2", 5: "1", 6: "8", 7: "9"} {
			file[index][price] = cell
		}
		slices.Reverse(file[1:])
		report := f.runImport(file.String())
		require.Equal(t, Counts{Updated: 4, Unchanged: 1, Refused: 2}, report.Counts)
		require.Contains(t, report.Warnings[0], "no aftersave_row column")
		require.Contains(t, formatErrors(report)[0], "2 name is shared by several")
		require.Equal(t, []string{"||6|a.jpg", "||5|b.jpg", "007||39.90", "|red|2", "|blue|1", "||1", "||2"},
			f.listProducts(sku, description, price, images))
	})
}

func TestCorrectedRowOverwritesNoOtherProduct(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := fixture{Importer: openImporter(t, backend), t: t}
		const header = "name,description,price\n"
		report := f.runImport(header + "Mug,,x\nMug,,5\nCup,red,x\nCup,blue,5")
		require.Equal(t, Counts{Created: 2, Refused: 2}, report.Counts)

		require.Equal(t, Counts{Created: 1, Refused: 1}, f.runImport(header+"Mug,,4\nCup,red,4").Counts)
		require.Equal(t, Counts{Created: 1, Unchanged: 1}, f.runImport(header+"Mug,,4\nMug,,5").Counts)
		require.Equal(t, Counts{Refused: 1}, f.runImport(header+"Mug,,3").Counts)
		require.Equal(t, []string{"Mug||5", "Cup|blue|5", "Cup|red|4", "Mug||4"},
			f.listProducts(name, description, price))
	})
}

func TestShortRowsPreserveFieldsAndNFDNamesMatch(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		content := "sku,name,price,stock\nB-1,Dish,5,7\n," + norm.NFD.String("머그컵") + ",3,1"
		f := newFixture(t, backend, content)
		require.Equal(t, Counts{Unchanged: 2}, f.runImport(content).Counts)
		require.Contains(t, f.runImport("sku,name,price,stock\nB-1,Bowl").Warnings[0], "fewer cells than the header")
		require.Equal(t, []string{"Bowl|5|7", "머그컵|3|1"}, f.listProducts(name, price, stock))
	})
}

func TestFailedImportJobDoesNotBlockLaterImports(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		im := openImporter(t, backend)
		failed := startImport(t, im, "name\nMug", Request{})
		later := startImport(t, im, "name\nCup", Request{})
		jobID := testenv.ReadJobID(t, im.db, ImportKind, failed.ID)
		failJob := func() {
			require.NoError(t, im.db.Write(t.Context(), func(tx *database.Tx) error {
				const statement = "UPDATE aftersave_jobs SET due_at = ?, error = 'disk full' WHERE id = ?"
				return tx.ExecDeferred(t.Context(), statement, int64(math.MaxInt64), jobID)
			}))
		}
		requireState := func(expected State) Report {
			report, err := im.ReadReport(t.Context(), failed.ID, 0)
			require.NoError(t, err)
			require.Equal(t, expected, report.State)
			return report
		}
		requireBlocked := func(expected bool) {
			isBlocked, err := im.hasEarlierImport(t.Context(), later)
			require.NoError(t, err)
			require.Equal(t, expected, isBlocked)
		}

		failJob()
		require.Contains(t, requireState(StateFailed).Errors[0].Message, "disk full")
		require.NoError(t, im.queue.RetryJob(t.Context(), jobID))
		requireState(StateRunning)
		requireBlocked(true)

		failJob()
		requireBlocked(false)
		require.NoError(t, im.queue.RetryJob(t.Context(), jobID))
		requireState(StateFailed)
	})
}
