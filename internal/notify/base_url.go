package notify

import (
	"context"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/web/view"
)

const fallbackURLSetting = "served_at"

// BaseURL provides the prefix of the image URLs in webhook bodies: --public-url, or else the URL of a server.
type BaseURL struct {
	db        *database.DB
	publicURL string
}

// StoreFallback stores serverURL as the base URL of all processes that have no --public-url.
func (b *BaseURL) StoreFallback(ctx context.Context, serverURL string) error {
	return b.db.Write(ctx, func(tx *database.Tx) error {
		return tx.SetSetting(ctx, fallbackURLSetting, strings.TrimRight(serverURL, "/"))
	})
}

func (b *BaseURL) resolveURL(ctx context.Context) (string, error) {
	if b.publicURL != "" {
		return b.publicURL, nil
	}
	return b.db.LoadOrStoreSetting(ctx, fallbackURLSetting, "")
}

// prefixImageURLs prepends baseURL to the URLs in productView.Images, because a receiver cannot resolve a path.
func prefixImageURLs(productView *view.Product, baseURL string) {
	for i := range productView.Images {
		image := &productView.Images[i]
		image.Thumbnails.Large = baseURL + image.Thumbnails.Large
		image.Thumbnails.Medium = baseURL + image.Thumbnails.Medium
		image.Thumbnails.Small = baseURL + image.Thumbnails.Small
		image.Thumbnails.Tiny = baseURL + image.Thumbnails.Tiny
		if image.Original != nil {
			*image.Original = baseURL + *image.Original
		}
	}
}
