package product

// Adapter supplies what depends on URLs, on image storage and on the JSON of the API. Package view implements it.
type Adapter interface {
	// CheckURL returns an error if an image may not be downloaded from url.
	CheckURL(url string) error
	// NormalizeURL returns the same string for all URLs that identify the same resource.
	NormalizeURL(url string) string
	// BuildOriginalPath returns the URL path of an image's original file, which exports contain.
	BuildOriginalPath(imageID string) string
	// GenerateImageID returns an unused id for an image that will be downloaded.
	GenerateImageID() string
	// EncodeProduct returns the JSON that the webhooks of a deleted product carry.
	EncodeProduct(p *Product) ([]byte, error)
}
