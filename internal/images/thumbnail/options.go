package thumbnail

import (
	"errors"
	"fmt"
)

const (
	maxThumbnailSide = 4096
	minMemoryMB      = 64
)

// Options holds the command-line flags for thumbnail generation.
type Options struct {
	Sizes    []int `name:"thumbnail-sizes" default:"1200,600,300,100" help:"Longest side in pixels of the large, medium, small and tiny thumbnails."`
	Quality  int   `name:"thumbnail-quality" default:"82" help:"JPEG quality of thumbnails, 1 to 100."`
	MemoryMB int   `name:"image-memory" default:"256" placeholder:"MB" help:"Megabytes that the images being decoded may use together. An image that needs more runs alone."`
	Builtin  bool  `name:"builtin-codecs" help:"Use the slower built-in image codecs even where libjpeg-turbo and libheif are installed."`
}

// SizeCount is the number of thumbnails per image.
const SizeCount = 4

// Set holds the thumbnails of one image as JPEG files, largest first.
type Set [SizeCount][]byte

// GetSizeNames returns the name of each thumbnail size, in the order of Set.
func GetSizeNames() [SizeCount]string {
	return [SizeCount]string{"large", "medium", "small", "tiny"}
}

// Validate returns an error that names the first flag with an invalid value.
func (o Options) Validate() error {
	if len(o.Sizes) != SizeCount {
		return errors.New("--thumbnail-sizes needs four sizes, largest first, such as 1200,600,300,100")
	}
	for i, size := range o.Sizes {
		if size < 1 || size > maxThumbnailSide {
			return fmt.Errorf("--thumbnail-sizes: %d is not between 1 and %d", size, maxThumbnailSide)
		}
		if i > 0 && size > o.Sizes[i-1] {
			return fmt.Errorf("--thumbnail-sizes: list the largest first, so %d before %d", size, o.Sizes[i-1])
		}
	}
	if o.Quality < 1 || o.Quality > 100 {
		return fmt.Errorf("--thumbnail-quality: %d is not between 1 and 100", o.Quality)
	}
	if o.MemoryMB < minMemoryMB {
		return fmt.Errorf("--image-memory: %d is less than %d megabytes", o.MemoryMB, minMemoryMB)
	}
	return nil
}
