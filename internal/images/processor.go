// Package images processes a product's images after its save. It downloads them, generates their thumbnails,
// and keeps the image storage consistent with the database.
package images

import (
	"context"
	"errors"
	"sync"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/images/download"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/outbound"
	"aftersave/jobs"
	"aftersave/product"
)

// These are the names of the job kinds whose steps this package implements.
const (
	DownloadKind = "images.download"
	RebuildKind  = "thumbnails.rebuild"
	CleanUpKind  = "images.cleanup"
	PresenceKind = "images.presence"
)

// Processor implements the job steps for images, and enqueues retries and rebuilds.
type Processor struct {
	db             *database.DB
	queue          *jobs.Queue
	catalog        *product.Catalog
	store          *storage.Store
	maker          *thumbnail.Generator
	downloader     *download.Downloader
	imageDirectory imagedir.Directory

	resultWriter        *jobs.Writer[imageResult]
	decodeCountWriter   *jobs.Writer[decodeCount]
	cleanUpCursorWriter *jobs.Writer[string]

	earliestCleanUp time.Time
	getPlaceholders func() (thumbnail.Set, error)
}

// New returns a Processor that downloads only from the addresses that guard allows.
func New(
	db *database.DB, queue *jobs.Queue, catalog *product.Catalog,
	store *storage.Store, maker *thumbnail.Generator, guard *outbound.Guard, imageDirectory imagedir.Directory,
) *Processor {
	pr := &Processor{
		db:                  db,
		queue:               queue,
		catalog:             catalog,
		store:               store,
		maker:               maker,
		imageDirectory:      imageDirectory,
		downloader:          download.New(store, guard),
		decodeCountWriter:   jobs.NewWriter(writeDecodeCounts),
		cleanUpCursorWriter: jobs.NewWriter(writeCleanUpCursor),
		earliestCleanUp:     time.Now().Add(cleanUpStartDelay),
	}
	pr.resultWriter = jobs.NewWriter(pr.writeResults)
	pr.getPlaceholders = sync.OnceValues(pr.resizePlaceholder)
	return pr
}

// FindImage returns the status of the image with imageID, or storage.ErrNotFound if no product has it.
func (pr *Processor) FindImage(ctx context.Context, imageID string) (product.ImageStatus, error) {
	status, err := pr.catalog.ReadImageStatus(ctx, imageID)
	if errors.Is(err, product.ErrImageNotFound) {
		return status, storage.ErrNotFound
	}
	return status, err
}

// hasCurrentSettings reports whether rendition was generated with the sizes and quality of this process.
func (pr *Processor) hasCurrentSettings(rendition string) bool {
	return storage.MatchesSettings(rendition, pr.maker.ComputeFingerprint())
}

// verifyRendition returns storage.ErrNotFound if the file of rendition is missing or truncated.
// It detects truncation by reading the last thumbnail.
func (pr *Processor) verifyRendition(ctx context.Context, imageID, rendition string) error {
	_, err := pr.store.ReadThumbnail(ctx, imageID, rendition, thumbnail.SizeCount-1)
	return err
}
