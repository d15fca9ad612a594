package images

import (
	"context"

	"aftersave/internal/database"
	"aftersave/internal/images/storage"
	"aftersave/product"
)

const scanPageSize = 1000

// scanShard calls visitImage with each image row of shard and its files. It returns, by image id, the files
// that have no row. It holds the file names of one shard in memory, and lists them before it reads the rows,
// so a row can refer to a file that is newer than the listing.
func (pr *Processor) scanShard(
	ctx context.Context, shard byte, visitImage func(product.ImageStatus, []storage.File) error,
) (orphanedFiles map[string][]storage.File, err error) {
	if err := pr.store.VerifyStamp(ctx); err != nil {
		return nil, err
	}
	filesByImageID := map[string][]storage.File{}
	for file, err := range pr.store.ListFiles(ctx, shard) {
		if err != nil {
			return nil, err
		}
		filesByImageID[file.ImageID] = append(filesByImageID[file.ImageID], file)
	}
	lowerBound, upperBound := computeShardBounds(shard)
	pages := database.ReadPages(lowerBound, getImageID, func(afterID string) ([]product.ImageStatus, error) {
		return pr.catalog.ListImageStatuses(ctx, afterID, upperBound, scanPageSize)
	})
	for page, err := range pages {
		if err != nil {
			return nil, err
		}
		for _, image := range page {
			if err := visitImage(image, filesByImageID[image.ID]); err != nil {
				return nil, err
			}
			delete(filesByImageID, image.ID)
		}
	}
	return filesByImageID, nil
}

// computeShardBounds returns the exclusive bounds of the image ids in shard.
func computeShardBounds(shard byte) (lowerBound, upperBound string) {
	return string(shard), string(shard + 1)
}

func getImageID(image product.ImageStatus) string { return image.ID }
