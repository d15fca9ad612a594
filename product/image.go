package product

import (
	"slices"

	"aftersave/internal/database"
)

// ImageState is the processing state of an image.
type ImageState string

// These are the values of ImageState.
const (
	ImagePending ImageState = "pending"
	ImageReady   ImageState = "ready"
	ImageFailed  ImageState = "failed"
)

// Image is one image of a product. The names of its fields are stored in change records.
type Image struct {
	ID    string
	State ImageState
	// Error is the reason why the image failed or, while it is pending, why its last download failed.
	Error string
	// SourceURL is empty for an upload.
	SourceURL string
	// SourcePath is the path of the file that the job copies, relative to the image directory, or empty.
	SourcePath string
	// Alt is the text alternative.
	Alt string
	// MIME is empty until the original file is stored. Clearing it causes another download of SourceURL.
	MIME string
	// Digest is the hash of an uploaded file.
	Digest string
	// Rendition identifies the thumbnail files of a ready image.
	Rendition string

	// ReplacedBy is set on a ready image that a save replaced. It is the ID of the replacement, and
	// the image is deleted when that one becomes ready.
	ReplacedBy string
	// RetryAfter is the time before which the host's Retry-After header forbids a download, or 0.
	RetryAfter database.Time
	// RetryUntil is the time after which a transient download failure is final. It is 0 unless IsRetrying.
	RetryUntil database.Time
}

// Upload is an image file: an uploaded one that is already stored or, with SourcePath, one that the job copies.
type Upload struct {
	// ID and MIME are empty if SourcePath is set.
	ID         string
	MIME       string
	SourcePath string
	Alt        Field[string]
	// Digest is a hash of the file, by which a save recognizes an image that the product already has.
	Digest string
}

// IsRetrying reports whether the image's download had a transient failure and will be retried.
func (image Image) IsRetrying() bool { return image.State == ImagePending && image.Error != "" }

// GetListedImages returns the images that saves have listed: p.Images without those that are retained
// only until their replacement is ready.
func (p *Product) GetListedImages() []Image {
	return slices.DeleteFunc(slices.Clone(p.Images), func(image Image) bool { return image.ReplacedBy != "" })
}

// DropReplacedImages removes from p.Images each image whose replacement is ready.
func (p *Product) DropReplacedImages() {
	p.Images = slices.DeleteFunc(slices.Clone(p.Images), func(image Image) bool {
		index := findImage(p.Images, image.ReplacedBy)
		return index >= 0 && p.Images[index].State == ImageReady
	})
}

// findImage returns the index in images of the image with id, or -1.
func findImage(images []Image, id string) int {
	return slices.IndexFunc(images, func(image Image) bool { return image.ID == id })
}

// ReplacesImage reports whether another image of p remains until the image with id is ready.
func (p *Product) ReplacesImage(id string) bool {
	return slices.ContainsFunc(p.Images, func(image Image) bool { return image.ReplacedBy == id })
}
