package product

import (
	"context"
	"fmt"
)

const imageStateIndex = "aftersave_images_by_state"

// ImageFailures summarizes the images that are not ready because of an error.
type ImageFailures struct {
	RetryingCount int64 `db:"retrying_count"`
	FailedCount   int64 `db:"failed_count"`
	// Sample holds some of the retrying images or, if there are none, of the failed ones.
	Sample []ImageFailure
}

// ImageFailure is the error of one image. SourceURL is empty for an upload.
type ImageFailure struct {
	SourceURL string `db:"source_url"`
	Error     string `db:"error"`
}

// ReadImageFailures takes time in proportion to the number of failures, not of images.
func (c *Catalog) ReadImageFailures(ctx context.Context) (ImageFailures, error) {
	from := " FROM aftersave_images" + c.db.Dialect.ForceIndex(imageStateIndex)
	fromRetrying := from + " WHERE state = 'pending' AND retry_until > 0"
	fromFailed := from + " WHERE state = 'failed'"
	var failures ImageFailures
	query := "SELECT (SELECT COUNT(*)" + fromRetrying + ") AS retrying_count, " +
		"(SELECT COUNT(*)" + fromFailed + ") AS failed_count"
	if err := c.db.GetContext(ctx, &failures, query); err != nil {
		return failures, fmt.Errorf("count failed images: %w", err)
	}
	fromSample := fromRetrying
	if failures.RetryingCount == 0 {
		fromSample = fromFailed
	}
	query = "SELECT source_url, error" + fromSample + " LIMIT 200"
	if err := c.db.SelectContext(ctx, &failures.Sample, query); err != nil {
		return failures, fmt.Errorf("read failed images: %w", err)
	}
	return failures, nil
}

// CountReadyImages returns the number of ready images, or limit if there are more.
func (c *Catalog) CountReadyImages(ctx context.Context, limit int64) (int64, error) {
	query := "SELECT COUNT(*) FROM (SELECT 1 FROM aftersave_images" + c.db.Dialect.ForceIndex(imageStateIndex) +
		" WHERE state = 'ready' LIMIT ?) ready_images"
	var count int64
	if err := c.db.GetContext(ctx, &count, query, limit); err != nil {
		return 0, fmt.Errorf("count ready images: %w", err)
	}
	return count, nil
}
