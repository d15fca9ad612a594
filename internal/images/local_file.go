package images

import (
	"context"
	"errors"

	"aftersave/internal/images/download"
	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
	"aftersave/product"
)

// localHost stands for --source-image-dir in the download step, which limits and logs its work by host.
const localHost = "source-image-dir"

func getImageHost(image *product.Image) string {
	if image.SourcePath != "" {
		return localHost
	}
	return outbound.ParseHost(image.SourceURL)
}

// canFetchOriginal reports whether image has a URL or a path from which its original can be stored again.
func canFetchOriginal(image product.Image) bool {
	return image.SourceURL != "" || image.SourcePath != ""
}

// fetchOriginal stores the file at image.SourcePath or image.SourceURL. Its errors are those of DownloadImage.
func (pr *Processor) fetchOriginal(ctx context.Context, image *product.Image) (storage.Upload, error) {
	if image.SourcePath == "" {
		return pr.downloader.DownloadImage(ctx, image.ID, image.SourceURL)
	}
	files := pr.imageDirectory.Open()
	defer files.Close()
	file, err := files.OpenFile(image.SourcePath)
	if err != nil {
		// The file was readable when it was saved. Another process, or a later mount, may have it.
		return storage.Upload{}, &download.Error{Cause: err, IsTransient: true}
	}
	defer file.Close()
	upload, err := pr.store.PutDownloaded(ctx, image.ID, file)
	if err == nil || ctx.Err() != nil || errors.Is(err, storage.ErrUnavailable) {
		return upload, err
	}
	return upload, &download.Error{Cause: err, IsTransient: errors.Is(err, storage.ErrRead)}
}
