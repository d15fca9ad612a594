package images

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// readDecodeCount returns the number of unfinished decodes of an image, which is 0 if it has no row.
func readDecodeCount(ctx context.Context, reader database.Reader, imageID string) (int, error) {
	const query = "SELECT COALESCE(MAX(unfinished), 0) FROM aftersave_image_decodes WHERE image_id = ?"
	var unfinishedCount int
	if err := reader.GetContext(ctx, &unfinishedCount, query, imageID); err != nil {
		return 0, fmt.Errorf("read the decode count of image %s: %w", imageID, err)
	}
	return unfinishedCount, nil
}

// writeDecodeCounts stores counts in order. A count of 0 deletes the image's row.
func writeDecodeCounts(ctx context.Context, tx *database.Tx, counts []decodeCount) error {
	for _, count := range counts {
		var err error
		if count.unfinishedCount == 0 {
			_, err = tx.ExecContext(ctx, "DELETE FROM aftersave_image_decodes WHERE image_id = ?", count.imageID)
		} else {
			rows := database.Rows{{count.imageID, count.unfinishedCount}}
			err = tx.Replace(ctx, "aftersave_image_decodes (image_id, unfinished)", rows)
		}
		if err != nil {
			return fmt.Errorf("write the decode count of image %s: %w", count.imageID, err)
		}
	}
	return nil
}

// writeCleanUpCursor stores the last of the staged cursors.
func writeCleanUpCursor(ctx context.Context, tx *database.Tx, cursors []string) error {
	return tx.SetSetting(ctx, cleanUpCursorSetting, cursors[len(cursors)-1])
}
