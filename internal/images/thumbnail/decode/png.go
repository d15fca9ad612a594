package decode

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"image/png"
	"io"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

func readPNGHeader(source *Source) (Header, error) {
	config, err := png.DecodeConfig(source.newReader())
	if err != nil {
		return Header{}, err
	}
	chunks := readPNGChunks(source)
	orientation := resample.ConvertEXIFOrientation(chunks.exif.orientation)
	header := Header{Width: config.Width, Height: config.Height, Orientation: orientation}
	space, err := chunks.resolveSpace()
	if err != nil {
		return header, err
	}
	bytesPerPixel := getBytesPerPixel(config.ColorModel)
	if chunks.isGray && chunks.hasTransparency && bytesPerPixel < 4 {
		bytesPerPixel *= 4 // The library decodes grayscale with a tRNS chunk to RGBA.
	}
	if chunks.isInterlaced {
		bytesPerPixel *= 2 // The library decodes the seven Adam7 passes separately and then merges them.
	}
	header.decoder = libraryFile{
		source: source,
		memory: limiter.MemoryEstimate{Heap: config.Width * config.Height * bytesPerPixel},
		decodeData: func(data []byte, _ *limiter.Reservation) (Picture, error) {
			img, err := png.Decode(bytes.NewReader(data))
			if err != nil {
				return Picture{}, err
			}
			picture := convertImage(img, space)
			if chunks.isGray {
				picture.Space.Model = colorspace.Gray
			}
			return picture, nil
		},
	}
	return header, nil
}

// pngChunks holds the information in the chunks before the first IDAT chunk.
type pngChunks struct {
	pngColorChunks
	isGray, isInterlaced, hasTransparency bool
}

func readPNGChunks(source *Source) pngChunks {
	const signatureSize, chunkOverhead = 8, 12
	var chunks pngChunks
	for offset := signatureSize; ; {
		chunk := source.readBytes(offset, 8)
		if chunk == nil || string(chunk[4:]) == "IDAT" {
			return chunks
		}
		size := int(binary.BigEndian.Uint32(chunk))
		readBody := func() []byte { return source.readBytes(offset+8, min(size, maxProfileSize)) }
		switch string(chunk[4:]) {
		case "IHDR":
			fields := readBody()
			if len(fields) == 13 {
				chunks.isGray = fields[9]&2 == 0
				chunks.isInterlaced = fields[12] != 0
			}
		case "tRNS":
			chunks.hasTransparency = true
		case "iCCP":
			if chunks.profile == nil {
				chunks.profile = inflateProfile(readBody())
			}
		case "cICP":
			chunks.codePoints = readBody()
		case "sRGB":
			chunks.hasSRGB = true
		case "gAMA":
			chunks.gamma = readBody()
		case "cHRM":
			chunks.chromaticities = readBody()
		case "eXIf":
			chunks.exif = parseEXIF(readBody())
		}
		offset += size + chunkOverhead
	}
}

// inflateProfile returns the profile in an iCCP chunk, which has a name, a method byte and a zlib stream. For a corrupt
// chunk it returns an empty, non-nil slice, so that later iCCP chunks are ignored.
func inflateProfile(chunk []byte) []byte {
	_, compressed, _ := bytes.Cut(chunk, []byte{0, 0})
	stream, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return []byte{}
	}
	profile, err := io.ReadAll(io.LimitReader(stream, maxProfileSize))
	if err != nil {
		return []byte{}
	}
	return profile
}
