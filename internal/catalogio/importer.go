// Package catalogio imports catalogues from spreadsheets and from other platforms' exports, and exports them.
//
// Importer.Start parses an upload into chunks of normalized rows, and stores the chunks in the database.
// A job then saves each chunk in the transaction that advances the import's position, so any worker can resume
// the import without saving a row twice.
package catalogio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// maxConcurrentParses bounds the memory that all uploads use together.
	maxConcurrentParses = 2
	// confirmTimeout is how long after its start a dry run can be confirmed.
	confirmTimeout = 24 * time.Hour
)

// ErrNotConfirmable is returned by Confirm for an import that is not a finished dry run, or that has expired.
var ErrNotConfirmable = validation.New(validation.CodeImportNotConfirmable, nil)

// ErrNotCancellable is returned by CancelImport for an import that has ended.
var ErrNotCancellable = validation.New(validation.CodeImportNotCancellable, nil)

// Importer accepts files and runs their imports.
type Importer struct {
	db         *database.DB
	queue      *jobs.Queue
	catalog    *product.Catalog
	catalogID  uint32
	parseSlots *semaphore.Weighted
	// imageDirectory contains each directory that Request.ImageBase may name.
	imageDirectory imagedir.Directory
}

// NewImporter returns an importer. The caller must register its job kinds with queue.
func NewImporter(
	db *database.DB, queue *jobs.Queue, catalog *product.Catalog, imageDirectory imagedir.Directory,
) *Importer {
	return &Importer{
		db:             db,
		queue:          queue,
		catalog:        catalog,
		catalogID:      catalog.ComputeID(),
		parseSlots:     semaphore.NewWeighted(maxConcurrentParses),
		imageDirectory: imageDirectory,
	}
}

// StartImport parses source, and returns when its rows and their job are committed. If the content is invalid, it
// returns a report in state Failed and no error. If request is invalid, it returns validation.Errors.
func (im *Importer) StartImport(ctx context.Context, source io.ReaderAt, size int64, request Request) (Report, error) {
	if err := request.validateOptions(im.imageDirectory); err != nil {
		return Report{}, err
	}
	if size > MaxFileBytes {
		return Report{}, ErrTooLarge
	}
	if err := im.parseSlots.Acquire(ctx, 1); err != nil {
		return Report{}, err
	}
	defer im.parseSlots.Release(1)

	record := newImportRecord(request)
	if err := im.insertRecord(ctx, record); err != nil {
		return Report{}, fmt.Errorf("create import: %w", err)
	}
	file, contentErr := readFile(ctx, source, size, request, im.db.Now().UTC().Local())
	if _, isFilesystemError := errors.AsType[*fs.PathError](contentErr); isFilesystemError {
		return Report{}, contentErr
	}
	mappingErr, needsMapping := errors.AsType[*columnsError](contentErr)
	if needsMapping {
		record.Columns = append(record.Columns, mappingErr.columns...)
	}
	if contentErr == nil {
		defer file.rows.close()
		err := im.storeChunks(ctx, record, file)
		if errors.Is(err, errExpandedSizeExceeded) {
			contentErr = err
		} else if err != nil {
			return Report{}, fmt.Errorf("store the chunks of import %d: %w", record.ID, err)
		}
	}
	record.request.KeepFile = request.KeepFile && request.DryRun && (contentErr == nil || needsMapping)
	if record.request.KeepFile {
		if err := im.storeFile(ctx, record.ID, source, size); err != nil {
			return Report{}, fmt.Errorf("store the file of import %d: %w", record.ID, err)
		}
	}
	if err := im.commitUpload(ctx, record, contentErr); err != nil {
		return Report{}, fmt.Errorf("commit import %d: %w", record.ID, err)
	}
	return im.ReadReport(ctx, record.ID, 0)
}

// commitUpload makes the import visible. It enqueues the job if contentErr is nil, and otherwise fails the import.
func (im *Importer) commitUpload(ctx context.Context, record *importRecord, contentErr error) error {
	return im.db.Write(ctx, func(tx *database.Tx) error {
		if contentErr != nil {
			failure := truncateText(strings.ToValidUTF8(contentErr.Error(), "?"), 1000)
			return im.writeUploadResult(ctx, tx, record, StateFailed, failure)
		}
		im.enqueueImport(tx, record.ID)
		return im.writeUploadResult(ctx, tx, record, StateRunning, "")
	})
}

func (im *Importer) enqueueImport(tx *database.Tx, id int64) {
	im.queue.Enqueue(tx, jobs.Request{Kind: ImportKind, Key: id, Priority: jobs.PriorityLow, Source: jobs.SourceImport})
}

// ConfirmDryRun runs the finished dry run with that id as a real import, with the same id and options.
// It changes only the products and fields that the dry run reported.
func (im *Importer) ConfirmDryRun(ctx context.Context, id int64) (Report, error) {
	if _, err := im.readRecord(ctx, id); err != nil {
		return Report{}, err
	}
	err := im.db.Write(ctx, func(tx *database.Tx) error {
		if err := restartDryRun(ctx, tx, id, im.db.Now()); err != nil {
			return err
		}
		im.enqueueImport(tx, id)
		return nil
	})
	if err != nil {
		return Report{}, err
	}
	return im.ReadReport(ctx, id, 0)
}

// CancelImport stops the import with that id, or its undo, and no other. What it has saved remains.
func (im *Importer) CancelImport(ctx context.Context, id int64) (Report, error) {
	record, err := im.readRecord(ctx, id)
	if err != nil {
		return Report{}, err
	}
	if record.State != StateCancelled {
		err = im.db.Write(ctx, func(tx *database.Tx) error {
			// The job ends when it reads the new state. This also removes a job that has failed.
			im.enqueueImport(tx, id)
			return cancelActiveImport(ctx, tx, id)
		})
	}
	if err != nil {
		return Report{}, err
	}
	return im.ReadReport(ctx, id, 0)
}
