package images

import (
	"context"
	_ "embed"
	"strings"

	"aftersave/internal/images/thumbnail"
)

// placeholderPNG is a grey image icon of 1200 by 1200 pixels. It is resized at run time, because
// --thumbnail-sizes and --thumbnail-quality also apply to the placeholders.
//
//go:embed placeholder.png
var placeholderPNG string

// GetPlaceholders returns the JPEGs that are served for an image that is not ready. The first call generates them.
func (pr *Processor) GetPlaceholders() (thumbnail.Set, error) { return pr.getPlaceholders() }

func (pr *Processor) resizePlaceholder() (thumbnail.Set, error) {
	return pr.maker.GenerateThumbnails(
		context.Background(),
		strings.NewReader(placeholderPNG),
		int64(len(placeholderPNG)),
	)
}
