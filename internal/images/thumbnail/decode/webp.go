package decode

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"
	"iter"

	"golang.org/x/image/webp"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

const (
	riffHeaderSize  = 12
	chunkHeaderSize = 8
)

type riffChunk struct {
	fourCC string
	// start and end are the file offsets of the chunk's body.
	start, end int
}

func iterateRIFFChunks(source *Source, start, end int) iter.Seq[riffChunk] {
	return func(yield func(riffChunk) bool) {
		for start+chunkHeaderSize <= end {
			header := source.readBytes(start, chunkHeaderSize)
			if header == nil {
				return
			}
			size := int(binary.LittleEndian.Uint32(header[4:]))
			start += chunkHeaderSize
			if !yield(riffChunk{fourCC: string(header[:4]), start: start, end: start + size}) {
				return
			}
			start += size + size&1
		}
	}
}

// webpFrame holds the chunks of a still image, or of an animation's first frame.
type webpFrame struct {
	bounds        image.Rectangle
	alpha, pixels riffChunk
}

func (f *webpFrame) addChunk(chunk riffChunk) {
	switch {
	case f.pixels.fourCC != "":
		// The first frame is complete, so later chunks are ignored.
	case chunk.fourCC == "ALPH":
		f.alpha = chunk
	case chunk.fourCC == "VP8 " || chunk.fourCC == "VP8L":
		f.pixels = chunk
	}
}

// readAnimationFrame reads the bounds and the nested chunks of an ANMF chunk, unless f already has pixel data.
func (f *webpFrame) readAnimationFrame(source *Source, chunk riffChunk) {
	const frameHeaderSize = 16
	fields := source.readBytes(chunk.start, frameHeaderSize)
	if fields == nil || f.pixels.fourCC != "" {
		return
	}
	origin := image.Pt(2*readUint24(fields), 2*readUint24(fields[3:]))
	f.bounds = image.Rect(0, 0, readUint24(fields[6:])+1, readUint24(fields[9:])+1).Add(origin)
	for nested := range iterateRIFFChunks(source, chunk.start+frameHeaderSize, chunk.end) {
		f.addChunk(nested)
	}
}

func readWebPHeader(source *Source) (Header, error) {
	config, err := webp.DecodeConfig(source.newReader())
	if err != nil {
		return Header{}, err
	}
	var declaredSize int
	for file := range iterateRIFFChunks(source, 0, chunkHeaderSize) {
		declaredSize = file.end
	}
	header := Header{Width: config.Width, Height: config.Height}
	canvas := image.Rect(0, 0, config.Width, config.Height)
	frame := webpFrame{bounds: canvas}
	var space colorspace.Space
	for chunk := range iterateRIFFChunks(source, riffHeaderSize, source.size) {
		frame.addChunk(chunk)
		size := chunk.end - chunk.start
		switch chunk.fourCC {
		case "ICCP":
			space.ICC = source.readBytes(chunk.start, min(size, maxProfileSize))
		case "EXIF":
			exif := parseEXIF(source.readBytes(chunk.start, min(size, maxProfileSize)))
			header.Orientation = resample.ConvertEXIFOrientation(exif.orientation)
			space.Calibration = exif.calibration
		case "ANMF":
			frame.readAnimationFrame(source, chunk)
		}
	}
	if !frame.bounds.In(canvas) {
		return header, errFrameOutOfBounds
	}
	// The EXIF chunk is last, so truncation at any offset is an error. Some writers omit the final padding byte.
	if frame.pixels.fourCC == "" || max(frame.pixels.end, declaredSize-1) > source.size {
		return header, io.ErrUnexpectedEOF
	}
	decodeData := func(data []byte, reservation *limiter.Reservation) (Picture, error) {
		img, err := webp.Decode(frame.buildStandaloneFile(data))
		if err != nil {
			return Picture{}, err
		}
		// The library does not expand the limited range of lossy VP8 samples.
		space.CodePoints.LimitedRange = frame.pixels.fourCC == "VP8 "
		return convertImage(img, space).placeOnCanvas(frame.bounds.Min, canvas.Size(), reservation)
	}
	header.decoder = libraryFile{source: source, memory: frame.estimateMemory(canvas), decodeData: decodeData}
	return header, nil
}

func (f *webpFrame) estimateMemory(canvas image.Rectangle) limiter.MemoryEstimate {
	pixels := canvas.Dx() * canvas.Dy()
	estimate := limiter.MemoryEstimate{Heap: 2 * pixels}
	if f.pixels.fourCC == "VP8L" || f.alpha.fourCC != "" {
		estimate.Heap = 8 * pixels
	}
	if f.bounds != canvas {
		estimate.Arena = 4 * pixels
	}
	return estimate
}

// buildStandaloneFile returns the frame as a still WebP. Its VP8X chunk makes the library reject a bitstream whose size
// differs from the validated bounds.
func (f *webpFrame) buildStandaloneFile(data []byte) io.Reader {
	const alphaFlag = 1 << 4
	start := f.pixels.start
	flags := uint32(0)
	if f.alpha.fourCC != "" && f.pixels.fourCC == "VP8 " {
		start = f.alpha.start
		flags = alphaFlag
	}
	chunks := data[start-chunkHeaderSize : f.pixels.end]
	extended := binary.LittleEndian.AppendUint32([]byte("WEBPVP8X\x0a\x00\x00\x00"), flags)
	for _, side := range []int{f.bounds.Dx() - 1, f.bounds.Dy() - 1} {
		extended = append(extended, byte(side), byte(side>>8), byte(side>>16))
	}
	riff := binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(extended)+len(chunks)))
	return io.MultiReader(bytes.NewReader(append(riff, extended...)), bytes.NewReader(chunks))
}

func readUint24(b []byte) int {
	return int(b[0]) | int(b[1])<<8 | int(b[2])<<16
}
