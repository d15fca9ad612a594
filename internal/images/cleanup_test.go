package images

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/images/storage"
	"aftersave/jobs"
	"aftersave/product"
)

func (f *fixture) runCleanUp() {
	request := jobs.Request{Kind: CleanUpKind, Source: jobs.SourceRebuild}
	require.NoError(f.t, f.queue.EnqueueAndCommit(f.t.Context(), request))
	f.drainQueue()
}

func TestCleanUpRemovesOnlyOldUnusedFiles(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		kept := f.createProcessedProduct()
		deleted := f.createProcessedProduct()
		rebuilt := f.createProcessedProduct()
		corrupt := f.createProduct([][]byte{generatePNG(t)[:45]})
		f.saveChange(product.Change{Op: product.Delete, Target: product.Target{ID: deleted.ID}})
		// A save that crashes leaves a file without a row.
		_, err := f.store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t)))
		require.NoError(t, err)

		initialFiles := f.listFiles()
		f.runCleanUp()
		require.Equal(t, initialFiles, f.listFiles(), "nothing is a day old")

		f.backdateFiles()
		require.NoError(t, f.EnqueueRebuilds(t.Context(), []int64{rebuilt.ID}))
		f.drainQueue()
		inFlight, err := f.store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t)))
		require.NoError(t, err)
		usedFiles := []string{
			f.buildOriginalPath(kept.Images[0]), f.buildThumbnailsPath(kept.Images[0]),
			f.buildOriginalPath(corrupt.Images[0]),
			f.buildOriginalPath(rebuilt.Images[0]), f.buildThumbnailsPath(f.loadImages(rebuilt)[0]),
		}
		f.runCleanUp()
		retainedFiles := []string{
			f.buildThumbnailsPath(rebuilt.Images[0]), f.buildOriginalPath(product.Image{ID: inFlight.ID}),
		}
		require.ElementsMatch(t, slices.Concat(usedFiles, retainedFiles), f.listFiles())

		f.backdateFiles()
		f.runCleanUp()
		require.ElementsMatch(t, usedFiles, f.listFiles())
	})
}

func TestCleanUpRetainsFilesForADayAfterTheirImageIsDeleted(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		p := f.createProcessedProduct()
		f.backdateFiles()
		f.saveChange(product.Change{Op: product.Delete, Target: product.Target{ID: p.ID}})
		f.runCleanUp()
		require.Len(t, f.listFiles(), 2)

		f.backdateFiles()
		f.runCleanUp()
		require.Empty(t, f.listFiles())
		var tombstoneCount int
		require.NoError(t, f.db.Get(&tombstoneCount, "SELECT COUNT(*) FROM aftersave_image_tombstones"))
		require.Zero(t, tombstoneCount)
	})
}

func TestCleanUpFailsWithoutTheStorageStamp(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		upload, err := f.store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t)))
		require.NoError(t, err)
		f.backdateFiles()
		require.NoError(t, os.RemoveAll(f.storageDirectory+"/stamps"))
		require.Error(t, f.cleanUpShard(t.Context(), upload.ID[0], f.db.Now().UTC()))
		require.Len(t, f.listFiles(), 1)
	})
}

// This test acts as the source database by renewing its presence, and then as the copy by restoring the earlier
// setting.
func TestCleanUpOfADatabaseCopyKeepsTheFilesOfItsSource(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.store.RenewPresence(t.Context()))
		copiedSetting, err := f.db.LoadOrStoreSetting(t.Context(), "storage presence", "")
		require.NoError(t, err)
		// The source database stores this file after the copy was made.
		_, err = f.store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t)))
		require.NoError(t, err)
		f.backdateFiles()

		require.NoError(t, f.store.RenewPresence(t.Context()))
		require.NoError(t, f.store.VerifyExclusiveUse(t.Context()))
		f.executeSQL("UPDATE aftersave_settings SET value = ? WHERE name = 'storage presence'", copiedSetting)
		require.ErrorContains(t, f.store.VerifyExclusiveUse(t.Context()), "another copy of this database")
		f.runCleanUp()
		require.Len(t, f.listFiles(), 1)

		markers, err := filepath.Glob(f.storageDirectory + "/presence/*")
		require.NoError(t, err)
		require.Len(t, markers, 2, "one for each database")
		for _, marker := range markers {
			require.NoError(t, os.Chtimes(marker, time.Time{}, time.Now().Add(-8*24*time.Hour)))
		}
		f.runCleanUp()
		require.Empty(t, f.listFiles(), "the other database has not renewed its marker for a week")
	})
}

func TestCleanUpIsDelayedAfterStartup(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		_, err := f.store.PutOriginal(t.Context(), bytes.NewReader(generatePNG(t)))
		require.NoError(t, err)
		f.backdateFiles()
		f.earliestCleanUp = time.Now().Add(cleanUpStartDelay)
		f.drainQueue() // The first clean-up job is due immediately.
		require.Len(t, f.listFiles(), 1)
	})
}

// The rows include the lowest and the highest id of each shard, and one shard exceeds scanPageSize.
func TestScanShardVisitsEveryRowOnce(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		var rows database.Rows
		addRow := func(id string) { rows = append(rows, []any{id, 1, 0, "pending", "", "", "", ""}) }
		for _, shard := range storage.Shards {
			addRow(string(shard) + strings.Repeat("2", 25))
			addRow(string(shard) + strings.Repeat("z", 25))
		}
		for range scanPageSize {
			addRow("7" + storage.NewID()[1:])
		}
		f.insertImageRows(rows)
		visitCount := 0
		for _, shard := range []byte(storage.Shards) {
			_, err := f.scanShard(t.Context(), shard, func(row product.ImageStatus, _ []storage.File) error {
				require.Equal(t, shard, row.ID[0])
				visitCount++
				return nil
			})
			require.NoError(t, err)
		}
		require.Len(t, rows, visitCount)
	})
}
