package catalogio

import (
	"context"
	"errors"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/product"
)

// ImportKind is the job kind that runs SaveChunks. Its key is the import's id.
const ImportKind = "import.save"

// sliceDuration is how long an import occupies a worker before its job is rescheduled.
const sliceDuration = 500 * time.Millisecond

var errStaleAttempt = errors.New("the import was cancelled, or another worker has saved this chunk")

// SaveChunks saves or reverts the remaining chunks of the import whose id is job.Key, each in its own transaction.
func (im *Importer) SaveChunks(ctx context.Context, job *jobs.Job) error {
	record, err := im.readRecord(ctx, job.Key)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil || !record.State.IsActive() {
		return err
	}
	processChunk := im.undoNextChunk
	if record.State == StateRunning {
		processChunk = im.saveNextChunk
		isBlocked, err := im.hasEarlierImport(ctx, record)
		if isBlocked || err != nil {
			job.Reschedule(sliceDuration)
			return err
		}
	}
	err = job.RunInSlices(sliceDuration, func() (bool, error) { return processChunk(ctx, record) })
	switch {
	case errors.Is(err, errCorruptRows):
		return jobs.Permanent(err)
	case errors.Is(err, errStaleAttempt):
		job.Reschedule(0)
		return nil
	}
	return err
}

// saveNextChunk reports whether the chunk was the last. A running import always has at least one unsaved chunk.
func (im *Importer) saveNextChunk(ctx context.Context, record *importRecord) (isDone bool, err error) {
	if err := im.saveChunk(ctx, record); err != nil {
		return false, err
	}
	record.nextChunk++
	return record.nextChunk >= record.chunkCount, nil
}

// hasEarlierImport reports whether record must wait for another import. Imports run in order of their start, so
// that the later file takes precedence, and a file that is uploaded twice matches the products of its first upload.
func (im *Importer) hasEarlierImport(ctx context.Context, record *importRecord) (bool, error) {
	if record.DryRun {
		return false, nil
	}
	earlierRecords, err := im.readEarlierRecords(ctx, record)
	if err != nil {
		return false, err
	}
	activeCount, err := im.markFailedImports(ctx, earlierRecords)
	return activeCount > 0, err
}

func (im *Importer) saveChunk(ctx context.Context, record *importRecord) error {
	rows, err := im.readNextChunk(ctx, record)
	if err != nil {
		return err
	}
	return im.saveRows(ctx, record, rows)
}

// saveRows saves rows, which are the content of the import's next chunk, and completes that chunk.
func (im *Importer) saveRows(ctx context.Context, record *importRecord, rows []row) error {
	if record.DryRun {
		return im.previewRows(ctx, record, rows)
	}
	changes, edits, err := im.buildChanges(ctx, record, rows)
	if err != nil {
		return err
	}
	_, err = im.catalog.SaveAll(ctx, changes, func(tx *database.Tx, results []product.Result) error {
		if err := completeChunk(ctx, tx, record, buildChunkResult(record, rows, edits, results)); err != nil {
			return err
		}
		return deleteNextChunk(ctx, tx, record)
	})
	return err
}

// previewRows is saveRows for a dry run. It changes no product, and stores the rows again for Confirm.
func (im *Importer) previewRows(ctx context.Context, record *importRecord, rows []row) error {
	changes, edits, err := im.buildChanges(ctx, record, rows)
	if err != nil {
		return err
	}
	results, err := im.catalog.DryRun(ctx, changes)
	if err != nil {
		return err
	}
	result := buildChunkResult(record, rows, edits, results)
	previewedRows := im.encodePreviewedRows(rows, edits, results)
	return im.db.Write(ctx, func(tx *database.Tx) error {
		if err := completeChunk(ctx, tx, record, result); err != nil {
			return err
		}
		return replaceNextChunk(ctx, tx, record, previewedRows)
	})
}
