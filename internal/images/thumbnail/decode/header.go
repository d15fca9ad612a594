// Package decode parses the header and decodes the pixels of each supported image format.
package decode

import (
	"bytes"
	"strings"

	"aftersave/internal/images/thumbnail/heif"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/images/thumbnail/turbo"
	"aftersave/internal/validation"
)

const (
	maxPixels = 120_000_000
	// maxSide bounds the resampling buffers, whose size depends on the width or height instead of the area.
	maxSide = 250_000
	// maxScans is several times the scan count of any known JPEG encoder. Each scan is a pass over the whole image.
	maxScans       = 100
	maxProfileSize = 4 << 20
)

// Format is the name of an image file format, such as "JPEG".
type Format string

// GetMIMEType returns the media type, such as "image/jpeg".
func (f Format) GetMIMEType() string {
	return "image/" + strings.ToLower(string(f))
}

// Header holds the metadata of an image, and the decoder for its pixels.
type Header struct {
	Format Format
	// Width and Height are the stored dimensions, before Orientation is applied.
	Width, Height int
	Orientation   resample.Orientation
	decoder       pixelDecoder
}

// Settings selects the decoding libraries and the target size.
type Settings struct {
	// Turbo and Libheif are nil to select the built-in decoders.
	Turbo   *turbo.Library
	Libheif *heif.Library
	// TargetSide is the longest side of the largest thumbnail, in pixels.
	TargetSide int
}

// pixelDecoder decodes a file whose header has been parsed.
type pixelDecoder interface {
	estimateMemory(Settings) limiter.MemoryEstimate
	decodePixels(Settings, *limiter.Reservation) (Picture, error)
}

// ReadHeader detects the format of source from its signature, parses its header and validates its dimensions. If the
// format is detected, Format is set even when the error is not nil.
func ReadHeader(source *Source) (Header, error) {
	format, readFormatHeader := detectFormat(source.readBytes(0, min(source.size, 64)))
	if readFormatHeader == nil {
		return Header{}, ErrUnsupported
	}
	header, err := readFormatHeader(source)
	if header.Format == "" {
		header.Format = format
	}
	if err != nil {
		return header, err
	}
	return header, checkSize(header.Width, header.Height)
}

func detectFormat(start []byte) (Format, func(*Source) (Header, error)) {
	hasSignature := func(offset int, signatures ...string) bool {
		for _, signature := range signatures {
			if bytes.HasPrefix(start[min(offset, len(start)):], []byte(signature)) {
				return true
			}
		}
		return false
	}
	hasBrand := func(brands ...string) bool {
		for offset := 8; hasSignature(4, "ftyp") && offset < min(int(start[3]), len(start)); offset += 4 {
			if hasSignature(offset, brands...) {
				return true
			}
		}
		return false
	}
	switch {
	case hasSignature(0, "\xff\xd8\xff"):
		return "JPEG", readJPEGHeader
	case hasSignature(0, "\x89PNG\r\n\x1a\n"):
		return "PNG", readPNGHeader
	case hasSignature(0, "RIFF") && hasSignature(8, "WEBP"):
		return "WebP", readWebPHeader
	case hasSignature(0, "GIF87a", "GIF89a"):
		return "GIF", readGIFHeader
	case hasSignature(0, "II*\x00", "MM\x00*"):
		return "TIFF", readTIFFHeader
	case hasSignature(0, "BM") && hasSignature(15, "\x00\x00\x00"):
		return "BMP", readBMPHeader
	case hasBrand("avif", "avis"):
		return "AVIF", readHEIFHeader
	case hasBrand("heic", "heix", "hevc", "hevx", "mif1"):
		return "HEIC", readHEIFHeader
	}
	return "", nil
}

func checkSize(width, height int) error {
	switch {
	case width < 1 || height < 1:
		return errZeroSize
	case width > maxSide || height > maxSide:
		args := validation.Args{"Width": width, "Height": height, "Limit": maxSide}
		return newTooLargeError(validation.CodeImageSideLimit, args)
	case width*height > maxPixels:
		args := validation.Args{"Width": width, "Height": height, "Limit": maxPixels / 1_000_000}
		return newTooLargeError(validation.CodeImagePixelLimit, args)
	}
	return nil
}

// CheckScanCount returns ErrTooLarge for a JPEG with more than maxScans scans. It reads the whole file if the JPEG has
// multiple scans. DecodePixels performs the same check.
func (h Header) CheckScanCount() error {
	file, isJPEG := h.decoder.(*jpegFile)
	if !isJPEG || !file.hasMultipleScans() {
		return nil
	}
	_, err := indexMarkers(file.source, file.dataStart)
	return err
}

// IsHEIF reports whether the file is a HEIC or an AVIF.
func (h Header) IsHEIF() bool {
	_, isHEIF := h.decoder.(heifFile)
	return isHEIF
}

// EstimateMemory returns the peak memory usage of DecodePixels with these settings.
func (h Header) EstimateMemory(settings Settings) limiter.MemoryEstimate {
	return h.decoder.estimateMemory(settings)
}

// DecodePixels returns the first frame, composited over white. DCT scaling can make the result for a JPEG smaller than
// Width by Height.
func (h Header) DecodePixels(settings Settings, reservation *limiter.Reservation) (Picture, error) {
	return h.decoder.decodePixels(settings, reservation)
}
