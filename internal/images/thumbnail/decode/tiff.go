package decode

import (
	"bytes"
	"image"
	"io"

	"golang.org/x/image/tiff"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

func readTIFFHeader(source *Source) (Header, error) {
	d, err := readTIFFDirectory(source)
	if err != nil {
		return Header{}, err
	}
	header := Header{
		Width:       d.readInteger(tagWidth),
		Height:      d.readInteger(tagHeight),
		Orientation: resample.ConvertEXIFOrientation(d.readInteger(tagOrientation)),
	}
	if err := checkSize(header.Width, header.Height); err != nil {
		return header, err
	}
	if d.isTruncated() {
		return header, io.ErrUnexpectedEOF
	}
	if err := d.checkSupported(); err != nil {
		return header, err
	}
	profile, _ := d.readValue(tagProfile)
	space := colorspace.Space{ICC: profile, Calibration: d.readCalibration()}
	if d.readInteger(tagCompression) == compressionJPEG {
		header.decoder, err = newJPEGTiles(d, space)
		return header, err
	}

	header.decoder = newTIFFLibraryFile(d, space)
	return header, nil
}

// newTIFFLibraryFile returns a decoder that appends a normalized copy of d to the file, and makes the TIFF library read
// that directory instead of the original.
func newTIFFLibraryFile(d tiffDirectory, space colorspace.Space) libraryFile {
	// The library supports four samples per pixel only as RGBA, so CMYK and RGB with an unused channel are relabeled.
	isCMYK := d.readInteger(tagPhotometric) == photometricCMYK
	isRelabeled := len(d.readIntegers(tagBitsPerSample)) == 4 && (isCMYK || d.readInteger(tagExtraSamples) == 0)
	if isRelabeled {
		d.setShortTag(tagPhotometric, photometricRGB)
		d.setShortTag(tagExtraSamples, unassociatedAlpha)
	}
	if !d.usesPredictor() {
		delete(d.entries, tagPredictor)
	}
	tags := d.encodeEntries()
	decodeData := func(data []byte, _ *limiter.Reservation) (Picture, error) {
		if err := d.normalizeFillOrder(data); err != nil {
			return Picture{}, err
		}
		d.order.PutUint32(data[4:], uint32(len(data)))
		img, err := tiff.Decode(bytes.NewReader(append(data, tags...)))
		if err != nil {
			return Picture{}, err
		}
		d.correctImage(img)
		if !isRelabeled {
			return convertImage(img, space), nil
		}
		picture := convertImage(reinterpretAsCMYK(img), space)
		if !isCMYK {
			picture.Space.Model = colorspace.RGB
		}
		return picture, nil
	}
	return libraryFile{source: d.source, memory: d.estimateMemory(), extraCapacity: len(tags), decodeData: decodeData}
}

// reinterpretAsCMYK returns the four channels of a relabeled image as CMYK, so that none is treated as alpha.
func reinterpretAsCMYK(img image.Image) image.Image {
	switch img := img.(type) {
	case *image.NRGBA:
		return &image.CMYK{Pix: img.Pix, Stride: img.Stride, Rect: img.Rect}
	case *image.NRGBA64:
		return &image.CMYK{Pix: extractHighBytes(img.Pix), Stride: img.Stride / 2, Rect: img.Rect}
	}
	return img
}
