package decode

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/validation"
)

const (
	startOfImage = "\xff\xd8"
	endOfImage   = "\xff\xd9"

	markerBaseline     = 0xc0
	markerExtended     = 0xc1
	markerProgressive  = 0xc2
	markerHuffman      = 0xc4
	markerLastFrame    = 0xcf
	markerFirstRestart = 0xd0
	markerLastRestart  = 0xd7
	markerEnd          = 0xd9
	markerScan         = 0xda
	markerQuantization = 0xdb
	markerInterval     = 0xdd
	markerJFIF         = 0xe0
	markerEXIF         = 0xe1
	markerProfile      = 0xe2
	markerAdobe        = 0xee

	maxTablesSize = 64 << 10
)

type jpegComponent struct {
	id, quantizationTable byte
	// horizontalFactor and verticalFactor are the sampling factors: the component's number of blocks per MCU.
	horizontalFactor, verticalFactor int
}

// jpegFile holds the parsed segments of a JPEG up to the entropy-coded data of its first scan.
type jpegFile struct {
	source          *Source
	frameMarker     byte
	width, height   int
	components      []jpegComponent
	tables          []byte // The DHT and DQT segments are stored with their markers.
	hasHuffman      bool
	restartInterval int
	scanHeader      []byte // This is the body of the first SOS segment.
	dataStart       int
	space           colorspace.Space
	isYCCK          bool
	orientation     int
}

func readJPEGHeader(source *Source) (Header, error) {
	file, err := parseJPEG(source)
	if err != nil {
		return Header{}, err
	}
	orientation := resample.ConvertEXIFOrientation(file.orientation)
	return Header{Width: file.width, Height: file.height, Orientation: orientation, decoder: file}, nil
}

// findNextMarker returns the first marker at or after offset, and the offset that follows it. Like libjpeg, it skips
// extraneous bytes, and therefore also entropy-coded data.
func findNextMarker(source *Source, offset int) (marker byte, after int, found bool) {
	for {
		window := source.readBuffered(offset, 2)
		if window == nil {
			return 0, offset, false
		}
		for index := 0; ; index++ {
			skip := bytes.IndexByte(window[index:len(window)-1], 0xff)
			if skip < 0 {
				break
			}
			index += skip
			if window[index+1] != 0 && window[index+1] != 0xff {
				return window[index+1], offset + index + 2, true
			}
		}
		offset += len(window) - 1
	}
}

// hasSegment reports whether marker is followed by a length and a body.
func hasSegment(marker byte) bool {
	return marker >= markerBaseline && (marker < markerFirstRestart || marker > markerEnd)
}

// readSegment returns the body of the segment whose length field is at offset, or nil if it is truncated.
func readSegment(source *Source, offset int) []byte {
	length := source.readBytes(offset, 2)
	if length == nil {
		return nil
	}
	return source.readBytes(offset+2, max(int(binary.BigEndian.Uint16(length))-2, 0))
}

func parseJPEG(source *Source) (*jpegFile, error) {
	f := &jpegFile{source: source}
	var metadata jpegMetadata
	for offset := len(startOfImage); ; {
		marker, after, found := findNextMarker(source, offset)
		if !found {
			return nil, io.ErrUnexpectedEOF
		}
		offset = after
		if !hasSegment(marker) {
			continue
		}
		body := readSegment(source, offset)
		if body == nil {
			return nil, io.ErrUnexpectedEOF
		}
		offset += 2 + len(body)
		switch {
		case marker == markerScan:
			if f.components == nil || len(body) < 6 || len(body) != 4+2*int(body[0]) {
				return nil, errJPEGHeader
			}
			f.scanHeader = body
			f.dataStart = offset
			f.orientation = metadata.exif.orientation
			f.space = colorspace.Space{
				ICC: slices.Concat(metadata.profileChunks...), Calibration: metadata.exif.calibration,
			}
			f.space.Model, f.isYCCK = metadata.detectColorModel(f.components)
			return f, nil
		case marker == markerHuffman || marker == markerQuantization:
			f.hasHuffman = f.hasHuffman || marker == markerHuffman
			f.tables = appendSegment(f.tables, marker, body)
			if len(f.tables) > maxTablesSize {
				return nil, errJPEGHeader
			}
		case marker == markerInterval && len(body) == 2:
			f.restartInterval = int(binary.BigEndian.Uint16(body))
		case marker <= markerLastFrame:
			if err := f.readFrame(marker, body); err != nil {
				return nil, err
			}
		default:
			metadata.parseSegment(marker, body)
		}
	}
}

func (f *jpegFile) readFrame(marker byte, body []byte) error {
	if len(body) < 6 || len(body) != 6+3*int(body[5]) || f.components != nil {
		return errJPEGHeader
	}
	componentCount := body[5]
	hasSupportedComponents := componentCount == 1 || componentCount == 3 || componentCount == 4
	if marker > markerProgressive || body[0] != 8 || !hasSupportedComponents {
		return newUnsupportedError(validation.CodeJPEGEncoding, nil)
	}
	f.frameMarker = marker
	f.height = int(binary.BigEndian.Uint16(body[1:]))
	f.width = int(binary.BigEndian.Uint16(body[3:]))
	for field := range slices.Chunk(body[6:], 3) {
		c := jpegComponent{
			id:                field[0],
			horizontalFactor:  int(field[1] >> 4),
			verticalFactor:    int(field[1] & 15),
			quantizationTable: field[2],
		}
		if c.horizontalFactor < 1 || c.horizontalFactor > 4 || c.verticalFactor < 1 || c.verticalFactor > 4 {
			return errJPEGHeader
		}
		f.components = append(f.components, c)
	}
	if len(f.components) == 1 {
		// Sampling factors have no effect in an image with one component.
		f.components[0].horizontalFactor = 1
		f.components[0].verticalFactor = 1
	}
	return nil
}

// hasMultipleScans reports whether the image is progressive or non-interleaved, in which case a decoder must buffer all
// DCT coefficients.
func (f *jpegFile) hasMultipleScans() bool {
	return f.frameMarker == markerProgressive || int(f.scanHeader[0]) < len(f.components)
}
