package decode

import (
	"bytes"
	"image"
	"slices"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
)

// jpegTiles is a TIFF whose strips or tiles are JPEGs that share their tables.
type jpegTiles struct {
	source         *Source
	size, tileSize image.Point
	offsets, sizes []int
	tables         []byte
	space          colorspace.Space
}

func newJPEGTiles(d tiffDirectory, space colorspace.Space) (*jpegTiles, error) {
	t := &jpegTiles{
		source:   d.source,
		size:     image.Pt(d.readInteger(tagWidth), d.readInteger(tagHeight)),
		tileSize: d.getTileSize(),
		space:    space,
	}
	t.offsets, t.sizes = d.getTileExtents()
	tables, _ := d.readValue(tagJPEGTables)
	t.tables = bytes.TrimSuffix(bytes.TrimPrefix(tables, []byte(startOfImage)), []byte(endOfImage))
	modelByPhotometric := map[int]colorspace.Model{
		photometricRGB:   colorspace.RGB,
		photometricCMYK:  colorspace.CMYK,
		photometricYCbCr: colorspace.YCbCr,
	}
	t.space.Model = modelByPhotometric[d.readInteger(tagPhotometric)]
	tileCount := divideRoundingUp(t.size.X, t.tileSize.X) * divideRoundingUp(t.size.Y, t.tileSize.Y)
	if min(len(t.offsets), len(t.sizes)) < tileCount {
		return nil, errInconsistentTiles
	}
	return t, checkSize(t.tileSize.X, t.tileSize.Y)
}

func (t *jpegTiles) estimateMemory(Settings) limiter.MemoryEstimate {
	byteCount := t.source.size + t.size.X*t.size.Y*t.space.Model.CountChannels()
	return limiter.MemoryEstimate{Arena: byteCount, Heap: byteCount}
}

func (t *jpegTiles) decodePixels(_ Settings, reservation *limiter.Reservation) (Picture, error) {
	data, err := t.source.ReadAll(reservation.AllocateBytes, 0)
	if err != nil {
		return Picture{}, err
	}
	picture, err := assembleTiles(reservation, t.size, t.tileSize, func(index int) (Picture, error) {
		return t.decodeTile(data[t.offsets[index]:][:t.sizes[index]])
	})
	if t.space.Model == colorspace.CMYK {
		// The Go decoder inverts CMYK samples, which is correct for JPEG files but not for TIFF files.
		picture.Space.Model = colorspace.InvertedCMYK
	}
	return picture, err
}

func (t *jpegTiles) decodeTile(tile []byte) (Picture, error) {
	data := slices.Concat([]byte(startOfImage), t.tables, bytes.TrimPrefix(tile, []byte(startOfImage)))
	file, err := parseJPEG(newMemorySource(data))
	if err != nil {
		return Picture{}, err
	}
	exceedsTile := file.width > t.tileSize.X || file.height > t.tileSize.Y
	if exceedsTile || len(file.components) != t.space.Model.CountChannels() {
		return Picture{}, errInconsistentTiles
	}
	file.space = t.space
	file.isYCCK = false
	stream, err := file.loadStream(func(n int) []byte { return make([]byte, n) }, true)
	if err != nil {
		return Picture{}, err
	}
	return file.decodeWithGo(stream)
}
