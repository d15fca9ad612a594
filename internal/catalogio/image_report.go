package catalogio

import (
	"context"

	"aftersave/product"
)

// maxImageErrors limits the length of ImageErrors. ImagesFailed counts all failures.
const maxImageErrors = 1000

// ImageReport is the current state of the images of an import's products that have not been downloaded.
type ImageReport struct {
	ImagesPending int          `json:"images_pending" doc:"URLs that have not been tried yet."`
	ImagesFailed  int          `json:"images_failed" doc:"URLs whose last attempt failed. Importing again retries them."`
	ImageErrors   []ImageError `json:"image_errors" doc:"The first 1,000 of images_failed."`
}

// ImageError is one URL whose last download failed.
type ImageError struct {
	Row      int    `json:"row"`
	URL      string `json:"url"`
	Message  string `json:"message"`
	Retrying bool   `json:"retrying" doc:"The failure may be transient, so the download is retried for a day."`
}

// addImageReport reads the current image states, because downloads continue after the import is done.
func (im *Importer) addImageReport(ctx context.Context, report *Report) error {
	for page, err := range im.readImageRows(ctx, report.ID) {
		if err != nil {
			return err
		}
		if err := im.addUnreadyImages(ctx, &report.ImageReport, page[0].Rows); err != nil {
			return err
		}
	}
	return nil
}

func (im *Importer) addUnreadyImages(ctx context.Context, report *ImageReport, rows []imageRow) error {
	productIDs := make([]int64, len(rows))
	for i, r := range rows {
		productIDs[i] = r.ProductID
	}
	unready, err := im.catalog.ListUnreadyImages(ctx, productIDs)
	if err != nil {
		return err
	}
	byProduct := map[int64][]product.UnreadyImage{}
	for _, image := range unready {
		byProduct[image.ProductID] = append(byProduct[image.ProductID], image)
	}
	for _, r := range rows {
		for _, image := range byProduct[r.ProductID] {
			report.addImage(r.Row, image)
		}
	}
	return nil
}

func (r *ImageReport) addImage(rowNumber int, image product.UnreadyImage) {
	if image.Error == "" {
		r.ImagesPending++
		return
	}
	r.ImagesFailed++
	if len(r.ImageErrors) < maxImageErrors {
		r.ImageErrors = append(r.ImageErrors, ImageError{
			Row: rowNumber, URL: image.SourceURL, Message: image.Error, Retrying: image.State == product.ImagePending,
		})
	}
}
