package decode

import (
	"bytes"
	"errors"
	"image"

	"golang.org/x/image/bmp"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/validation"
)

func readBMPHeader(source *Source) (Header, error) {
	config, err := bmp.DecodeConfig(source.newReader())
	if errors.Is(err, bmp.ErrUnsupported) {
		return Header{}, newUnsupportedError(validation.CodeBMPEncoding, nil)
	}
	if err != nil {
		return Header{}, err
	}
	space, err := readBMPSpace(source)
	if err != nil {
		return Header{}, err
	}
	hasAlphaMask := readBMPField(source, bmpAlphaMaskField) != 0
	decoder := libraryFile{
		source: source,
		memory: limiter.MemoryEstimate{Heap: config.Width * config.Height * getBytesPerPixel(config.ColorModel)},
		decodeData: func(data []byte, _ *limiter.Reservation) (Picture, error) {
			return decodeBMP(data, space, hasAlphaMask)
		},
	}
	return Header{Width: config.Width, Height: config.Height, decoder: decoder}, nil
}

func decodeBMP(data []byte, space colorspace.Space, hasAlphaMask bool) (Picture, error) {
	img, err := bmp.Decode(bytes.NewReader(data))
	if err != nil {
		return Picture{}, err
	}
	nrgba, isNRGBA := img.(*image.NRGBA)
	if !isNRGBA || hasAlphaMask && !isFullyTransparent(nrgba) {
		return convertImage(img, space), nil
	}
	// The fourth byte is padding. The library reads it as alpha under any version 4 or 5 header.
	space.Model = colorspace.RGB
	plane := resample.NewPlane(nrgba.Rect.Dx(), nrgba.Rect.Dy(), 1, 1, 4).WithSamples(nrgba.Pix, nrgba.Stride)
	return Picture{Planes: []resample.Plane{plane}, Space: space}, nil
}

func isFullyTransparent(img *image.NRGBA) bool {
	for index := 3; index < len(img.Pix); index += 4 {
		if img.Pix[index] != 0 {
			return false
		}
	}
	return true
}
