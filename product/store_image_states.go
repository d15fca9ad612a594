package product

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"aftersave/internal/database"
)

// ImageStatus is the processing state of one image, which is read without loading its product.
type ImageStatus struct {
	ID         string     `db:"id"`
	ProductID  int64      `db:"product_id"`
	State      ImageState `db:"state"`
	MIME       string     `db:"mime"`
	Rendition  string     `db:"rendition"`
	IsRetrying bool       `db:"is_retrying"`
}

const selectImageStatuses = "SELECT id, product_id, state, mime, rendition, retry_until > 0 AS is_retrying " +
	"FROM aftersave_images WHERE "

// ReadImageStatus returns the status of the image with imageID, or ErrImageNotFound.
func (c *Catalog) ReadImageStatus(ctx context.Context, imageID string) (ImageStatus, error) {
	var status ImageStatus
	// The id comes from a URL, and MySQL rejects an argument that is not valid UTF-8.
	err := c.db.GetContext(ctx, &status, selectImageStatuses+"id = ?", strings.ToValidUTF8(imageID, "?"))
	if errors.Is(err, sql.ErrNoRows) {
		return status, ErrImageNotFound
	}
	if err != nil {
		return status, fmt.Errorf("read image status: %w", err)
	}
	return status, nil
}

// ReadImageStatuses returns the status of each image of imageIDs that exists, in unspecified order.
func (c *Catalog) ReadImageStatuses(ctx context.Context, imageIDs []string) ([]ImageStatus, error) {
	condition := "id IN " + database.BuildPlaceholders(len(imageIDs))
	return c.queryImageStatuses(ctx, condition, database.BuildArgs(imageIDs)...)
}

// ListImageStatuses returns, in order of id, at most limit images whose id is between afterID and beforeID,
// both exclusive.
func (c *Catalog) ListImageStatuses(ctx context.Context, afterID, beforeID string, limit int) ([]ImageStatus, error) {
	return c.queryImageStatuses(ctx, "id > ? AND id < ? ORDER BY id LIMIT ?", afterID, beforeID, limit)
}

// ListRetryableImages returns, in order of id, at most limit failed or retrying images after afterID.
func (c *Catalog) ListRetryableImages(ctx context.Context, afterID string, limit int) ([]ImageStatus, error) {
	const condition = "id > ? AND (state = ? OR retry_until > 0) ORDER BY id LIMIT ?"
	return c.queryImageStatuses(ctx, condition, afterID, string(ImageFailed), limit)
}

func (c *Catalog) queryImageStatuses(ctx context.Context, condition string, args ...any) ([]ImageStatus, error) {
	var statuses []ImageStatus
	if err := c.db.SelectContext(ctx, &statuses, selectImageStatuses+condition, args...); err != nil {
		return nil, fmt.Errorf("read image statuses: %w", err)
	}
	return statuses, nil
}

// ListProductIDsWithImages returns, in ascending order, at most limit ids after afterID of products with images.
func (c *Catalog) ListProductIDsWithImages(ctx context.Context, afterID int64, limit int) ([]int64, error) {
	const query = "SELECT DISTINCT product_id FROM aftersave_images WHERE product_id > ? ORDER BY product_id LIMIT ?"
	var productIDs []int64
	if err := c.db.SelectContext(ctx, &productIDs, query, afterID, limit); err != nil {
		return nil, fmt.Errorf("list products with images: %w", err)
	}
	return productIDs, nil
}

// UpdateImageState stores the result of processing image. It never inserts, so a concurrently deleted image
// stays deleted. Jobs of different kinds can process one image concurrently, so a state other than ImageReady
// is stored only if the row still has previousRendition: a failure does not overwrite another job's success.
func UpdateImageState(ctx context.Context, tx *database.Tx, image Image, previousRendition string) error {
	statement := "UPDATE aftersave_images " +
		"SET state = ?, error = ?, mime = ?, rendition = ?, retry_after = ?, retry_until = ? WHERE id = ?"
	args := []any{
		string(image.State), image.Error, image.MIME, image.Rendition,
		int64(image.RetryAfter), int64(image.RetryUntil), image.ID,
	}
	if image.State != ImageReady {
		statement += " AND rendition = ?"
		args = append(args, previousRendition)
	}
	if err := tx.ExecDeferred(ctx, statement, args...); err != nil {
		return fmt.Errorf("update image %s: %w", image.ID, err)
	}
	return nil
}

// PruneImageTombstones deletes the tombstones older than cutoff whose image id is between afterID and beforeID,
// both exclusive. It returns the image ids of the remaining tombstones in that range.
func (c *Catalog) PruneImageTombstones(
	ctx context.Context, afterID, beforeID string, cutoff time.Time,
) ([]string, error) {
	const fromRange = "FROM aftersave_image_tombstones WHERE image_id > ? AND image_id < ?"
	var imageIDs []string
	err := c.db.Write(ctx, func(tx *database.Tx) error {
		imageIDs = nil
		err := tx.ExecDeferred(ctx, "DELETE "+fromRange+" AND deleted_at < ?", afterID, beforeID, cutoff.UnixMicro())
		if err != nil {
			return err
		}
		return tx.SelectContext(ctx, &imageIDs, "SELECT image_id "+fromRange, afterID, beforeID)
	})
	if err != nil {
		return nil, fmt.Errorf("prune image tombstones: %w", err)
	}
	return imageIDs, nil
}
