package decode

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"slices"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/validation"
)

// markerIndex holds the offsets of markers in the entropy-coded data of a JPEG.
type markerIndex struct {
	// end is the offset after the EOI marker, or 0 if the file has none.
	end int
	// restarts are the offsets after each restart marker of the first scan.
	restarts []int32
}

// indexMarkers reads the markers from offset on. It returns ErrTooLarge if there are more than maxScans scans.
func indexMarkers(source *Source, offset int) (markers markerIndex, err error) {
	// A file with more restart markers than this has an incomplete index, and is not split into strips.
	const maxRestarts = 1 << 18
	for scans := 1; scans <= maxScans; {
		marker, after, found := findNextMarker(source, offset)
		offset = after
		isRestart := marker >= markerFirstRestart && marker <= markerLastRestart
		switch {
		case !found:
			return markers, nil
		case marker == markerEnd:
			markers.end = offset
			return markers, nil
		case hasSegment(marker):
			offset += 2 + len(readSegment(source, offset))
			if marker == markerScan {
				scans++
			}
		case scans == 1 && isRestart && len(markers.restarts) < maxRestarts:
			markers.restarts = append(markers.restarts, int32(offset))
		}
	}
	return markers, newTooLargeError(validation.CodeJPEGScanLimit, validation.Args{"Limit": maxScans})
}

// jpegStream is the input of the decoders: a JPEG with a normalized header.
type jpegStream struct {
	data []byte
	markerIndex
	dataStart int
}

// loadStream returns a normalized header followed by the entropy-coded data, in a buffer from allocate. If raw is true,
// the header declares RGB components as YCbCr, so that the Go decoder does not convert them.
//
// libjpeg-turbo reports only its first warning. Normalizing removes the causes of harmless warnings, which are common
// in phone photos, so that they cannot mask a warning about corrupt data.
func (f *jpegFile) loadStream(allocate func(int) []byte, raw bool) (jpegStream, error) {
	header := f.buildHeader(f.height, raw)
	size := len(header) + f.source.size - f.dataStart
	stream := jpegStream{data: allocate(size + len(endOfImage))[:size], dataStart: len(header)}
	copy(stream.data, header)
	err := f.source.readFull(stream.data[len(header):], f.dataStart)
	if err != nil {
		return stream, err
	}
	stream.markerIndex, err = indexMarkers(newMemorySource(stream.data), len(header))
	if err != nil {
		return stream, err
	}
	switch {
	case stream.end > 0:
		stream.data = stream.data[:stream.end]
	case f.hasMultipleScans() || bytes.HasSuffix(stream.data, make([]byte, 64)):
		// Decoders report no error for missing scans, or for the trailing zeros of a partially written file.
		return stream, io.ErrUnexpectedEOF
	default:
		// If more than the EOI marker is missing, decoding fails.
		stream.data = append(stream.data, endOfImage...)
	}
	return stream, nil
}

// buildHeader returns the segments that precede the first scan's data, with height as the image height.
func (f *jpegFile) buildHeader(height int, raw bool) []byte {
	header := []byte(startOfImage)
	switch {
	case f.isYCCK:
		header = appendSegment(header, markerAdobe, []byte("Adobe\x00\x64\x00\x00\x00\x00\x02"))
	case len(f.components) == 4 || f.space.Model == colorspace.RGB && !raw:
		header = appendSegment(header, markerAdobe, []byte("Adobe\x00\x64\x00\x00\x00\x00\x00"))
	default:
		header = appendSegment(header, markerJFIF, []byte("JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"))
	}
	if !f.hasHuffman {
		header = appendSegment(header, markerHuffman, buildStandardHuffmanTables())
	}
	header = append(header, f.tables...)
	restartInterval := binary.BigEndian.AppendUint16(nil, uint16(f.restartInterval))
	header = appendSegment(header, markerInterval, restartInterval)

	frame := []byte{8, byte(height >> 8), byte(height), byte(f.width >> 8), byte(f.width), byte(len(f.components))}
	for _, c := range f.components {
		frame = append(frame, c.id, byte(c.horizontalFactor<<4|c.verticalFactor), c.quantizationTable)
	}
	if f.frameMarker == markerProgressive {
		header = appendSegment(header, markerProgressive, frame)
		return appendSegment(header, markerScan, f.scanHeader)
	}
	allCoefficients := []byte{0, 63, 0}
	header = appendSegment(header, markerExtended, frame)
	return appendSegment(header, markerScan, slices.Concat(f.scanHeader[:len(f.scanHeader)-3], allCoefficients))
}

func appendSegment(data []byte, marker byte, body []byte) []byte {
	data = append(data, 0xff, marker)
	data = binary.BigEndian.AppendUint16(data, uint16(len(body)+2))
	return append(data, body...)
}

// buildStandardHuffmanTables returns the default DHT segment body, which Motion JPEG frames omit. It extracts it from
// the output of image/jpeg, which always writes the default tables.
func buildStandardHuffmanTables() []byte {
	var sample bytes.Buffer
	// Encoding a 1x1 image to a bytes.Buffer cannot fail.
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil)
	markerOffset := bytes.Index(sample.Bytes(), []byte{0xff, markerHuffman})
	return readSegment(newMemorySource(sample.Bytes()), markerOffset+2)
}
