package view

import (
	"aftersave/internal/database"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/product"
)

// PublicImage is the view of an image for anonymous clients.
type PublicImage struct {
	ID         string             `json:"id"`
	State      product.ImageState `json:"state" enum:"pending,ready,failed"`
	Alt        string             `json:"alt"`
	Thumbnails Thumbnails         `json:"thumbnails" doc:"Placeholders until the image is ready."`
}

// Image is the view of an image for clients that have the token.
type Image struct {
	PublicImage
	Error     *string `json:"error" doc:"Why the image failed or, while it is pending, why its last download did."`
	SourceURL *string `json:"source_url"`
	Original  *string `json:"original" doc:"The path of the unmodified file. It needs the token."`

	RetryUntil *database.Time `json:"retry_until" format:"date-time" doc:"Set while a failed download is retried."`
	ReplacedBy *string        `json:"replaced_by" doc:"The id of a pending or failed image. This one stays until that is ready."`
}

// Thumbnails holds the URL paths of an image's four sizes.
type Thumbnails struct {
	Large  string `json:"large"`
	Medium string `json:"medium"`
	Small  string `json:"small"`
	Tiny   string `json:"tiny"`
}

func newImage(image product.Image) Image {
	view := Image{
		PublicImage: newPublicImage(image),
		Error:       convertEmptyToNil(image.Error),
		SourceURL:   convertEmptyToNil(image.SourceURL),
		ReplacedBy:  convertEmptyToNil(image.ReplacedBy),
	}
	if image.IsRetrying() {
		view.RetryUntil = new(image.RetryUntil)
	}
	if image.MIME != "" {
		view.Original = new(storage.BuildOriginalPath(image.ID))
	}
	return view
}

func newPublicImage(image product.Image) PublicImage {
	buildPath := func(sizeName string) string {
		if image.State == product.ImageReady {
			return storage.BuildThumbnailPath(image.ID, image.Rendition, sizeName)
		}
		return storage.BuildPlaceholderPath(sizeName)
	}
	sizeNames := thumbnail.GetSizeNames()
	thumbnails := Thumbnails{
		Large:  buildPath(sizeNames[0]),
		Medium: buildPath(sizeNames[1]),
		Small:  buildPath(sizeNames[2]),
		Tiny:   buildPath(sizeNames[3]),
	}
	return PublicImage{ID: image.ID, State: image.State, Alt: image.Alt, Thumbnails: thumbnails}
}
