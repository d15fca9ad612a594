package updatelog

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

type fixture struct {
	t  *testing.T
	db *database.DB
}

func runOnEachBackend(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		test(t, fixture{t: t, db: db})
	})
}

func (f fixture) write(write func(*database.Tx) error) {
	require.NoError(f.t, f.db.Write(f.t.Context(), write))
}

func (f fixture) appendIDs(age time.Duration, ids ...int64) {
	f.write(func(tx *database.Tx) error { return Append(f.t.Context(), tx, f.db.Now().Add(-age), ids) })
}

// commitRows inserts a row for each of ids, which names the product with the same id.
func (f fixture) commitRows(ids ...int64) {
	var rows database.Rows
	for _, id := range ids {
		rows = append(rows, []any{id, int64(f.db.Now()), encodeIDs([]int64{id})})
	}
	f.write(func(tx *database.Tx) error {
		return tx.Insert(f.t.Context(), table+" (id, created_at, product_ids)", rows)
	})
}

func (f fixture) openCursor() *Cursor {
	cursor, err := OpenCursor(f.t.Context(), f.db)
	require.NoError(f.t, err)
	return cursor
}

func (f fixture) readIDs(cursor *Cursor) (ids []int64) {
	require.NoError(f.t, cursor.ReadUpdates(f.t.Context(), func(read []int64) { ids = append(ids, read...) }))
	return ids
}

func TestEachRowIsReadOnceInAnyOrderOfCommits(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, f fixture) {
		f.commitRows(100)
		cursor := f.openCursor()
		order := rand.New(rand.NewPCG(1, 2)).Perm(30)
		for i := 0; i < len(order); i += 2 {
			ids := []int64{int64(order[i])*7 + 3, int64(order[i+1])*7 + 3}
			f.commitRows(ids...)
			require.ElementsMatch(t, ids, f.readIDs(cursor))
		}
		require.Empty(t, f.readIDs(cursor))

		f.commitRows(5000)
		require.Len(t, f.readIDs(cursor), 1)
		var lateIDs []int64
		for id := range int64(pageSize + 5) {
			lateIDs = append(lateIDs, 1000+id)
		}
		f.commitRows(lateIDs...)
		require.Equal(t, lateIDs, f.readIDs(cursor))
		require.Empty(t, f.readIDs(f.openCursor()))
	})
}

func TestPruningKeepsTheCursorsThatFollowTheLog(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, f fixture) {
		stopped := f.openCursor()
		following := f.openCursor()
		f.appendIDs(2*retention, 9, 4)
		f.appendIDs(2*retention, 7)
		require.Equal(t, []int64{9, 4, 7}, f.readIDs(following))
		f.appendIDs(0, 1)
		done, err := PruneBatch(t.Context(), f.db)
		require.NoError(t, err)
		require.True(t, done)
		require.Equal(t, []int64{1}, f.readIDs(following))
		require.ErrorIs(t, stopped.ReadUpdates(t.Context(), func([]int64) {}), ErrPositionLost)
	})
}

func TestAReusedIDIsALostPosition(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, f fixture) {
		f.commitRows(50)
		cursor := f.openCursor()
		f.write(func(tx *database.Tx) error { return tx.DeleteByKey(t.Context(), table, "id", []int64{50}) })
		f.commitRows(50, 51)
		require.ErrorIs(t, cursor.ReadUpdates(t.Context(), func([]int64) {}), ErrPositionLost)
	})
}
