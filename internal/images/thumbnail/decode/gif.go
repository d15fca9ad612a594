package decode

import (
	"bytes"
	"image"
	"image/gif"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
)

func readGIFHeader(source *Source) (Header, error) {
	config, err := gif.DecodeConfig(source.newReader())
	if err != nil {
		return Header{}, err
	}
	space := colorspace.Space{ICC: readGIFProfile(source)}
	pixelCount := config.Width * config.Height
	canvasSize := image.Pt(config.Width, config.Height)
	decoder := libraryFile{
		source: source,
		// The heap holds the palette indexes, twice if interlaced, and their RGBA copy. The arena holds the canvas of a
		// smaller first frame.
		memory: limiter.MemoryEstimate{Heap: 6 * pixelCount, Arena: 4 * pixelCount},
		decodeData: func(data []byte, reservation *limiter.Reservation) (Picture, error) {
			frame, err := gif.Decode(bytes.NewReader(data))
			if err != nil {
				return Picture{}, err
			}
			if err := checkSize(frame.Bounds().Dx(), frame.Bounds().Dy()); err != nil {
				return Picture{}, err
			}
			return convertImage(frame, space).placeOnCanvas(frame.Bounds().Min, canvasSize, reservation)
		},
	}
	return Header{Width: config.Width, Height: config.Height, decoder: decoder}, nil
}
