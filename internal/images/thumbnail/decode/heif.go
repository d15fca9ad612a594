package decode

import (
	"errors"
	"image"
	"io"
	"slices"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/heif"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/validation"
)

// maxTilePixels is the largest picture size that the HEVC and AV1 levels allow. Decoders allocate tens of bytes per
// tile pixel.
const maxTilePixels = 8192 * 4352

type heifFile struct {
	*heif.File
	source *Source
}

func readHEIFHeader(source *Source) (Header, error) {
	file, err := heif.ReadContainer(source.readBytes, source.size)
	if errors.Is(err, heif.ErrNoStillImage) {
		return Header{}, newUnsupportedError(validation.CodeHEIFNoStillImage, nil)
	}
	if err != nil {
		return Header{}, err
	}
	header := Header{Format: "HEIC", Width: file.Crop.Dx(), Height: file.Crop.Dy(), Orientation: file.Orientation}
	if file.Tiles[0].IsAV1() {
		header.Format = "AVIF"
	}
	if err := checkSize(file.Width, file.Height); err != nil {
		return header, err
	}
	if err := checkHEIFColors(file.Properties); err != nil {
		return header, err
	}
	if file.Alpha != nil && (file.Alpha.Width != file.Width || file.Alpha.Height != file.Height) {
		return header, newUnsupportedError(validation.CodeHEIFAlphaSize, nil)
	}
	for _, grid := range []*heif.Picture{&file.Picture, file.Alpha} {
		if grid != nil && grid.Tiles[0].Width*grid.Tiles[0].Height > maxTilePixels {
			return header, newTooLargeError(validation.CodeHEIFTileLimit, validation.Args{"Format": header.Format})
		}
	}
	header.decoder = heifFile{File: file, source: source}
	return header, nil
}

// estimateMemory uses the measured peak usage of the built-in decoders, which exceeds that of libheif.
func (f heifFile) estimateMemory(Settings) limiter.MemoryEstimate {
	const decoderInstanceSize, canvasPerPixel = 8 << 20, 4
	estimate := limiter.MemoryEstimate{Arena: f.source.size}
	for _, grid := range []*heif.Picture{&f.Picture, f.Alpha} {
		if grid == nil {
			continue
		}
		tile := grid.Tiles[0]
		bytesPerPixel := 24
		if tile.IsAV1() {
			bytesPerPixel = 64
		}
		workerCount := min(len(grid.Tiles), limiter.MaxWorkers)
		estimate.Heap += workerCount * (decoderInstanceSize + bytesPerPixel*tile.Width*tile.Height)
		if len(grid.Tiles) > 1 {
			estimate.Arena += canvasPerPixel * f.Width * f.Height
		}
	}
	return estimate
}

func (f heifFile) decodePixels(settings Settings, reservation *limiter.Reservation) (Picture, error) {
	data, err := f.source.ReadAll(reservation.AllocateBytes, 0)
	if err != nil {
		return Picture{}, err
	}
	if settings.Libheif != nil {
		picture, err := f.decodeTiles(reservation, func(tile heif.Tile, space colorspace.Space) (Picture, error) {
			return decodeTileWithLibheif(settings.Libheif, data, tile, space)
		})
		// Distributions often ship libheif without the HEVC or AV1 codec, so other errors use the built-in decoder.
		if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
			return picture, err
		}
	}
	return f.decodeTiles(reservation, func(tile heif.Tile, space colorspace.Space) (Picture, error) {
		return f.decodeTileWithBuiltinCodec(data, tile, space)
	})
}

func decodeTileWithLibheif(
	library *heif.Library, data []byte, tile heif.Tile, space colorspace.Space,
) (Picture, error) {
	file, err := tile.BuildStandaloneFile(newMemorySource(data).readBytes, len(data), tile.Width)
	if err != nil {
		return Picture{}, err
	}
	plane, err := library.DecodeImage(file)
	space.Model = colorspace.RGB
	return Picture{Planes: []resample.Plane{plane}, Space: space}, err
}

func (f heifFile) decodeTileWithBuiltinCodec(data []byte, tile heif.Tile, space colorspace.Space) (Picture, error) {
	decodeTile := decodeHEVC
	if tile.IsAV1() {
		decodeTile = decodeAV1
	}
	img, err := decodeTile(tile, data)
	if err != nil {
		return Picture{}, err
	}
	_, isYCbCr := img.(*image.YCbCr)
	if isYCbCr && !f.HasLumaWeights() {
		return Picture{}, newUnsupportedError(validation.CodeHEICLibheifRequired, nil)
	}
	return convertImage(img, space), nil
}

// checkHEIFColors returns ErrUnsupported for code points that would be converted incorrectly.
func checkHEIFColors(properties heif.Properties) error {
	const identity, yCgCo, chromaticityDerived = 0, 8, 12 // libheif and libavif convert these to RGB.
	code := properties.GetCodePoints()
	if !properties.HasLumaWeights() && !slices.Contains([]uint8{identity, yCgCo, chromaticityDerived}, code.Matrix) {
		return newUnsupportedError(validation.CodeImageColorMatrix, validation.Args{"Matrix": code.Matrix})
	}
	if len(properties.ICC) > 0 {
		return nil
	}
	return checkCodePoints(code)
}

type heifTileDecoder func(heif.Tile, colorspace.Space) (Picture, error)

func (f heifFile) decodeTiles(reservation *limiter.Reservation, decodeTile heifTileDecoder) (Picture, error) {
	decodeGrid := func(grid *heif.Picture) (Picture, error) {
		size := image.Pt(grid.Width, grid.Height)
		tileSize := image.Pt(grid.Tiles[0].Width, grid.Tiles[0].Height)
		return assembleTiles(reservation, size, tileSize, func(index int) (Picture, error) {
			return decodeTile(grid.Tiles[index], colorspace.Space{ICC: grid.ICC, CodePoints: grid.GetCodePoints()})
		})
	}
	picture, err := decodeGrid(&f.Picture)
	if err != nil {
		return Picture{}, err
	}
	if picture.Space.Model == colorspace.RGB {
		// The decoder has already applied the matrix and expanded the range.
		picture.Space.CodePoints.Matrix = 0
		picture.Space.CodePoints.LimitedRange = false
	}
	if f.Alpha != nil {
		alpha, err := decodeGrid(f.Alpha)
		if err != nil {
			return Picture{}, err
		}
		picture.flattenAlpha(alpha.Planes[0], 0, f.Premultiplied)
	}
	return picture.cropRegion(f.Crop), nil
}
