package storage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func listStampDirectory(t *testing.T, storage string) []string {
	paths, err := filepath.Glob(filepath.Join(storage, "*", stampDirectory, "*"))
	require.NoError(t, err)
	return paths
}

// restoreStampSetting makes the database name an earlier stamp, as a backup or the original of a copy does.
func restoreStampSetting(t *testing.T, db *database.DB, value string) {
	err := db.Write(t.Context(), func(tx *database.Tx) error {
		return tx.SetSetting(t.Context(), stampSetting, value)
	})
	require.NoError(t, err)
}

func TestStartsLeaveOneStampFileAndKeepEveryStamp(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		options := Options{Storage: t.TempDir()}
		var settings []string
		for range 5 {
			var starts errgroup.Group
			for range 4 {
				starts.Go(func() error {
					_, err := Open(t.Context(), options, backend.DataDirectory, db)
					return err
				})
			}
			require.NoError(t, starts.Wait())
			setting, err := db.LoadOrStoreSetting(t.Context(), stampSetting, "")
			require.NoError(t, err)
			settings = append(settings, setting)
		}
		for _, setting := range settings {
			restoreStampSetting(t, db, setting)
			_, err := Open(t.Context(), options, backend.DataDirectory, db)
			require.NoError(t, err)
			require.Len(t, listStampDirectory(t, options.Storage), 1)
		}

		otherStorage := t.TempDir()
		_, err := Open(t.Context(), Options{Storage: otherStorage}, backend.DataDirectory, db)
		require.ErrorContains(t, err, "--adopt-storage")
		entries, err := os.ReadDir(otherStorage)
		require.NoError(t, err)
		require.Empty(t, entries, "a rejected start creates nothing")
	})
}

func TestEmptyStampFilesRemainUntilCompaction(t *testing.T) {
	t.Parallel()
	storage := t.TempDir()
	store := openStore(t, storage)
	releasedStamp := NewID()
	releasedPath := filepath.Join(storage, store.db.Identity(), stampDirectory, releasedStamp)
	require.NoError(t, os.WriteFile(releasedPath, nil, 0o600))
	restoreStampSetting(t, store.db, releasedStamp+" shop:data/images")

	require.NoError(t, store.registerStamp(t.Context(), ""))
	require.FileExists(t, releasedPath, "the start may be a staging copy's, beside an original that is not upgraded")

	require.NoError(t, store.CompactStamps(t.Context()))
	require.Len(t, listStampDirectory(t, storage), 1)
	require.NoError(t, store.VerifyStamp(t.Context()))
	restoreStampSetting(t, store.db, releasedStamp+" shop:data/images")
	require.NoError(t, store.VerifyStamp(t.Context()))
}
