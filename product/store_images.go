package product

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

// readImages sets the Images of products, which must be sorted by id. It avoids sqlx's reflection because every
// product read runs it.
func readImages(ctx context.Context, reader database.Reader, products []Product) error {
	var ids []int64
	for i := range products {
		if products[i].storedImageCount > 0 {
			ids = append(ids, products[i].ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	query := "SELECT product_id, id, state, error, source_url, mime, digest, rendition, replaced_by, retry_after, " +
		"retry_until, alt, source_path FROM aftersave_images WHERE product_id IN " +
		database.FormatIDList(ids) + " ORDER BY position"
	err := database.ScanRows(ctx, reader, query, nil, func(rows *sql.Rows) error {
		var id int64
		var image Image
		err := rows.Scan(&id, &image.ID, &image.State, &image.Error, &image.SourceURL, &image.MIME, &image.Digest,
			&image.Rendition, &image.ReplacedBy, (*int64)(&image.RetryAfter), (*int64)(&image.RetryUntil),
			&image.Alt, &image.SourcePath)
		if err != nil {
			return err
		}
		p := findProduct(products, id)
		p.Images = append(p.Images, image)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read images: %w", err)
	}
	return nil
}

// UnreadyImage is an image with a source URL that is pending or has failed.
type UnreadyImage struct {
	ProductID int64      `db:"product_id"`
	State     ImageState `db:"state"`
	SourceURL string     `db:"source_url"`
	// Error is empty until an attempt has failed.
	Error string `db:"error"`
}

// ListUnreadyImages returns the unready images of productIDs, sorted by product id and position.
func (c *Catalog) ListUnreadyImages(ctx context.Context, productIDs []int64) ([]UnreadyImage, error) {
	query := "SELECT product_id, state, source_url, error FROM aftersave_images WHERE product_id IN " +
		database.FormatIDList(productIDs) + " AND state <> 'ready' AND source_url <> '' ORDER BY product_id, position"
	var images []UnreadyImage
	if err := c.db.SelectContext(ctx, &images, query); err != nil {
		return nil, fmt.Errorf("list unready images: %w", err)
	}
	return images, nil
}

// writeImages inserts, reorders and deletes the image rows of entries. The post-processing job writes an image's
// state, so a save changes the state of an existing row only to retry its download.
func writeImages(ctx context.Context, tx *database.Tx, entries []*entry) error {
	var upserts database.Rows
	var removedIDs, restorableIDs, retriedIDs []string
	var savedAt database.Time
	for _, e := range entries {
		savedAt = max(savedAt, e.current.UpdatedAt)
		var previous, current []Image
		if e.stored != nil {
			previous = e.stored.Images
		}
		if !e.current.Deleted {
			current = e.current.Images
		}
		for _, image := range previous {
			index := findImage(current, image.ID)
			switch {
			case e.isRestorable:
				restorableIDs = append(restorableIDs, image.ID)
			case index < 0:
				removedIDs = append(removedIDs, image.ID)
			case current[index].Error != image.Error:
				retriedIDs = append(retriedIDs, image.ID)
			}
		}
		if slices.Equal(previous, current) {
			continue
		}
		// Positions have gaps once a job has deleted a replaced image, so every row is renumbered.
		for position, image := range current {
			upserts = append(upserts, []any{image.ID, e.current.ID, position, string(image.State), image.Error,
				image.SourceURL, image.MIME, image.Digest, image.Rendition, image.ReplacedBy,
				image.Alt, image.SourcePath})
		}
	}
	if err := deleteImages(ctx, tx, removedIDs, savedAt); err != nil {
		return err
	}
	if err := deleteImages(ctx, tx, restorableIDs, savedAt.Add(RestorePeriod)); err != nil {
		return err
	}
	if err := ResetFailedImages(ctx, tx, retriedIDs); err != nil {
		return err
	}
	const into = "aftersave_images " +
		"(id, product_id, position, state, error, source_url, mime, digest, rendition, replaced_by, alt, source_path)"
	return tx.Upsert(ctx, into, "position = new.position, replaced_by = new.replaced_by, alt = new.alt", upserts)
}

// ResetFailedImages makes the failed and retrying images of ids pending, for their products' jobs to process.
func ResetFailedImages(ctx context.Context, tx *database.Tx, ids []string) error {
	const chunkSize = 500
	for chunk := range slices.Chunk(ids, chunkSize) {
		statement := "UPDATE aftersave_images" + tx.Dialect.ForcePrimaryKey() +
			" SET state = 'pending', error = '', retry_after = 0, retry_until = 0," +
			" mime = CASE WHEN source_url = '' AND source_path = '' THEN mime ELSE '' END" +
			" WHERE state <> 'ready' AND id IN " + database.BuildPlaceholders(len(chunk))
		if err := tx.ExecDeferred(ctx, statement, database.BuildArgs(chunk)...); err != nil {
			return fmt.Errorf("reset failed images: %w", err)
		}
	}
	return nil
}

// DeleteReplacedImages deletes the images that the image replacementID replaces. It locks the product's
// row first, so that no concurrent save writes them back. Call it before updating the replacement.
func DeleteReplacedImages(
	ctx context.Context, tx *database.Tx, productID int64, replacementID string, now database.Time,
) error {
	var lockedIDs []int64
	lockQuery := "SELECT id FROM aftersave_products WHERE id = ?" + tx.ForUpdate()
	if err := tx.SelectContext(ctx, &lockedIDs, lockQuery, productID); err != nil {
		return fmt.Errorf("lock product %d: %w", productID, err)
	}
	var replacedIDs []string
	const query = "SELECT id FROM aftersave_images WHERE product_id = ? AND replaced_by = ?"
	if err := tx.SelectContext(ctx, &replacedIDs, query, productID, replacementID); err != nil {
		return fmt.Errorf("read the images replaced by %s: %w", replacementID, err)
	}
	return deleteImages(ctx, tx, replacedIDs, now)
}

// deleteImages inserts a tombstone for each of ids. The retention period of the image's files starts at now.
func deleteImages(ctx context.Context, tx *database.Tx, ids []string, now database.Time) error {
	tombstones := make(database.Rows, len(ids))
	for i, id := range ids {
		tombstones[i] = []any{id, int64(now)}
		if err := tx.ExecDeferred(ctx, "DELETE FROM aftersave_images WHERE id = ?", id); err != nil {
			return fmt.Errorf("delete image %s: %w", id, err)
		}
	}
	return tx.Replace(ctx, "aftersave_image_tombstones (image_id, deleted_at)", tombstones)
}
