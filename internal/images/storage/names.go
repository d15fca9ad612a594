package storage

import (
	"crypto/rand"
	"strings"
)

const (
	// Shards is the alphabet of image ids. The first character of an id names the directory of its files. It is
	// lower case, so that it also works on case-insensitive filesystems.
	Shards = "234567abcdefghijklmnopqrstuvwxyz"

	idLength = 26
)

// NewID returns a cryptographically random image id.
func NewID() string { return strings.ToLower(rand.Text()[:idLength]) }

// BuildThumbnailPath returns the URL path of one size of a rendition. A rendition is one generated set of thumbnails,
// so the content at this path never changes.
func BuildThumbnailPath(imageID, rendition, sizeName string) string {
	return "/media/" + imageID + "/" + rendition + "/" + sizeName + ".jpg"
}

// BuildPlaceholderPath returns the URL path of the placeholder for an image that is not ready.
func BuildPlaceholderPath(sizeName string) string {
	return "/media/placeholder-" + sizeName + ".jpg"
}

// BuildOriginalPath returns the URL path of the uploaded file. A request for it needs the token or a signature.
func BuildOriginalPath(imageID string) string { return "/media/" + imageID + "/original" }

// buildFileKey returns the backend key of an original if rendition is empty, and otherwise that of its
// thumbnails. Both arguments come from URLs, so it returns ErrNotFound for any that this package could not have
// generated.
func buildFileKey(id, rendition string) (string, error) {
	if len(id) != idLength || len(rendition) > idLength || strings.Trim(id+rendition, Shards) != "" {
		return "", ErrNotFound
	}
	if rendition == "" {
		return id[:1] + "/" + id, nil
	}
	return id[:1] + "/" + id + "." + rendition, nil
}
