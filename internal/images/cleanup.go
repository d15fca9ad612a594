package images

import (
	"context"
	"slices"
	"strings"
	"time"

	"aftersave/internal/images/storage"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// CleanUpInterval is the interval of the CleanUpKind job.
	CleanUpInterval = 24 * time.Hour
	// cleanUpStartDelay lets a copy of the database detect the presence marker of its source before it
	// deletes any file, in case both use the same storage.
	cleanUpStartDelay = 3 * storage.PresenceInterval
	// unusedFileRetention protects a new file, which is stored before its row commits.
	unusedFileRetention  = 24 * time.Hour
	cleanUpSliceDuration = 10 * time.Second
	// cleanUpCursorSetting stores the shard at which the next attempt starts.
	cleanUpCursorSetting = "images.cleanup next shard"
)

// RenewPresence is the step of a PresenceKind job.
func (pr *Processor) RenewPresence(ctx context.Context, _ *jobs.Job) error {
	return pr.store.RenewPresence(ctx)
}

// CleanUpStorage is the step of a CleanUpKind job. It removes the files that no image uses.
func (pr *Processor) CleanUpStorage(ctx context.Context, job *jobs.Job) error {
	if delay := time.Until(pr.earliestCleanUp); delay > 0 {
		job.Reschedule(delay)
		return nil
	}
	if err := pr.store.VerifyExclusiveUse(ctx); err != nil {
		return jobs.Permanent(err)
	}
	if err := pr.store.CompactStamps(ctx); err != nil {
		return err
	}
	cursor, err := pr.db.LoadOrStoreSetting(ctx, cleanUpCursorSetting, storage.Shards[:1])
	if err != nil {
		return err
	}
	shardIndex := max(strings.Index(storage.Shards, cursor), 0)
	return job.RunInSlices(cleanUpSliceDuration, func() (bool, error) {
		cutoff := pr.db.Now().Add(-unusedFileRetention).UTC()
		if err := pr.cleanUpShard(ctx, storage.Shards[shardIndex], cutoff); err != nil {
			return false, err
		}
		shardIndex = (shardIndex + 1) % len(storage.Shards)
		pr.cleanUpCursorWriter.Stage(job, string(storage.Shards[shardIndex]))
		return shardIndex == 0, nil
	})
}

// cleanUpShard removes the files of shard that have been unused since cutoff.
func (pr *Processor) cleanUpShard(ctx context.Context, shard byte, cutoff time.Time) error {
	orphanedFiles, err := pr.scanShard(ctx, shard, func(image product.ImageStatus, files []storage.File) error {
		return pr.removeReplacedRenditions(ctx, image, files, cutoff)
	})
	if err != nil {
		return err
	}
	// A running backup or a cached page can still refer to an image that was deleted after cutoff.
	lowerBound, upperBound := computeShardBounds(shard)
	recentlyDeletedIDs, err := pr.catalog.PruneImageTombstones(ctx, lowerBound, upperBound, cutoff)
	if err != nil {
		return err
	}
	for _, id := range recentlyDeletedIDs {
		delete(orphanedFiles, id)
	}
	for _, files := range orphanedFiles {
		if err := pr.removeExpiredFiles(ctx, files, cutoff); err != nil {
			return err
		}
	}
	return nil
}

// removeReplacedRenditions removes nothing until the current rendition of image is older than cutoff,
// because cached pages can still link to the previous one.
func (pr *Processor) removeReplacedRenditions(
	ctx context.Context, image product.ImageStatus, files []storage.File, cutoff time.Time,
) error {
	currentIndex := slices.IndexFunc(files, func(file storage.File) bool { return file.Rendition == image.Rendition })
	if currentIndex < 0 || files[currentIndex].ModifiedAt.After(cutoff) {
		return nil
	}
	replacedFiles := slices.DeleteFunc(files, func(file storage.File) bool {
		return file.Rendition == "" || file.Rendition == image.Rendition
	})
	return pr.removeExpiredFiles(ctx, replacedFiles, cutoff)
}

// removeExpiredFiles removes those of files that were not modified after cutoff.
func (pr *Processor) removeExpiredFiles(ctx context.Context, files []storage.File, cutoff time.Time) error {
	for _, file := range files {
		if file.ModifiedAt.After(cutoff) {
			continue
		}
		if err := pr.store.RemoveFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}
