package database_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

const settings = "aftersave_settings (name, value)"

func TestInsertedIDsFollowTheAutoIncrementStep(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		if backend.MySQL != "" {
			backend.MySQL += "?auto_increment_increment=7"
		}
		db, _ := backend.Open(t)
		var rows database.Rows
		// These rows total 3 MB, so they take several statements.
		for i := range 50 {
			rows = append(rows, []any{fmt.Sprint(i, strings.Repeat("'", 60_000)), fmt.Appendf(nil, "%016d", i)})
		}
		var ids []int64
		require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) (err error) {
			ids, err = tx.InsertWithIDs(t.Context(), "aftersave_categories (path, path_key)", rows)
			return err
		}))
		var stored []int64
		require.NoError(t, db.Select(&stored, "SELECT id FROM aftersave_categories ORDER BY path_key"))
		assert.Equal(t, stored, ids)
	})
}

func TestKeysAreComparedAsBytesAndConflictsAreDetected(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		ctx := t.Context()
		require.NoError(t, db.Write(ctx, func(tx *database.Tx) error {
			return errors.Join(
				tx.Insert(
					ctx,
					settings,
					database.Rows{{"ke", "1"}, {"ké", "2"}, {"kE", "3"}, {"k🍎", "4"}, {"k🍏", "5"}},
				),
				tx.InsertMissing(ctx, settings, database.Rows{{"ke", "ignored"}}),
				tx.Replace(ctx, settings, database.Rows{{"ké", "replaced"}}),
			)
		}))
		var values []string
		require.NoError(
			t,
			db.Select(&values, "SELECT value FROM aftersave_settings WHERE name <> 'secret' ORDER BY value"),
		)
		assert.Equal(t, []string{"1", "3", "4", "5", "replaced"}, values)

		err := db.Write(ctx, func(tx *database.Tx) error { return tx.Insert(ctx, settings, database.Rows{{"ke", ""}}) })
		assert.True(t, database.IsDuplicateKey(err))
		assert.False(t, database.IsUnavailable(err))
	})
}

func TestConcurrentOpenMigratesOnceAndAgreesOnIdentity(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		config := database.Config{MySQL: backend.MySQL, DataDirectory: backend.DataDirectory}
		identities := make([]string, 3)
		var openers sync.WaitGroup
		for i := range identities {
			openers.Go(func() {
				if db, err := database.Open(t.Context(), config); assert.NoError(t, err) {
					identities[i] = db.Identity()
					assert.NoError(t, db.Close())
				}
			})
		}
		openers.Wait()
		db, _ := backend.Open(t)
		assert.Equal(t, []string{db.Identity(), db.Identity(), db.Identity()}, identities)
		assert.WithinDuration(t, time.Now(), db.Now().UTC(), time.Minute)

		require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
			return tx.Insert(t.Context(), "aftersave_migrations (version_id, is_applied)", database.Rows{{9999, true}})
		}))
		_, err := database.Open(t.Context(), config)
		require.ErrorContains(t, err, "run a newer aftersave")
	})
}

func TestDeadlockIsRetried(t *testing.T) {
	db, _ := testenv.NewMySQLBackend(t).Open(t)
	ctx := t.Context()
	var bothHoldOne, writers sync.WaitGroup
	bothHoldOne.Add(2)
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		waitForOtherWriter := sync.OnceFunc(func() {
			bothHoldOne.Done()
			bothHoldOne.Wait()
		})
		writers.Go(func() {
			assert.NoError(t, db.Write(ctx, func(tx *database.Tx) error {
				if err := tx.SetSetting(ctx, names[0], names[0]); err != nil {
					return err
				}
				// Reading runs the deferred statement, which takes the row lock.
				if _, err := database.ReadSetting(ctx, tx, names[0]); err != nil {
					return err
				}
				waitForOtherWriter()
				return tx.SetSetting(ctx, names[1], names[0])
			}))
		})
	}
	writers.Wait()
	var values []string
	require.NoError(t, db.Select(&values, "SELECT DISTINCT value FROM aftersave_settings WHERE name IN ('a', 'b')"))
	assert.Len(t, values, 1)
}

func TestCommitBufferIsFlushedOnceAfterOtherWrites(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		ctx := t.Context()
		buffer := database.NewCommitBuffer(func(ctx context.Context, tx *database.Tx, items []string) error {
			return tx.SetSetting(ctx, "last write", strings.Join(items, ","))
		})
		require.NoError(t, db.Write(ctx, func(tx *database.Tx) error {
			buffer.Add(tx, "a")
			buffer.Add(tx, "b", "c")
			return tx.SetSetting(ctx, "last write", "direct")
		}))
		value, err := database.ReadSetting(ctx, db, "last write")
		require.NoError(t, err)
		assert.Equal(t, "a,b,c", value)
	})
}

func TestErrorOfDeferredStatementRollsBackEvenIfIgnored(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		ctx := t.Context()
		err := db.Write(ctx, func(tx *database.Tx) error {
			require.NoError(t, tx.SetSetting(ctx, "written", "1"))
			require.NoError(t, tx.ExecDeferred(ctx, "DELETE FROM missing_table"))
			_, err := database.ReadSetting(ctx, tx, "written")
			require.ErrorContains(t, err, "missing_table")
			return nil
		})
		require.ErrorContains(t, err, "missing_table")
		values, err := database.ReadSettings(ctx, db, "written")
		require.NoError(t, err)
		assert.Empty(t, values)
	})
}

func TestReadKeyPagesContinuesAfterTheLastKey(t *testing.T) {
	keys := []int{1, 3, 5, 7, 9}
	readPage := func(after int) ([]int, error) {
		start, _ := slices.BinarySearch(keys, after+1)
		return keys[start:min(start+2, len(keys))], nil
	}
	var pages [][]int
	for page, err := range database.ReadKeyPages(0, readPage) {
		require.NoError(t, err)
		pages = append(pages, page)
	}
	assert.Equal(t, [][]int{{1, 3}, {5, 7}, {9}}, pages)
}
