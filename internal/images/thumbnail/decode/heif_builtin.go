package decode

import (
	"bytes"
	"image"
	"slices"

	"github.com/gen2brain/avif"
	"github.com/gen2brain/heic"

	"aftersave/internal/images/thumbnail/heif"
)

func decodeAV1(tile heif.Tile, data []byte) (image.Image, error) {
	file, err := tile.BuildStandaloneFile(newMemorySource(data).readBytes, len(data), tile.Width)
	if err != nil {
		return nil, err
	}
	img, err := avif.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, errCodedData
	}
	// For corrupt data, the library returns a zeroed buffer and no error. A standalone tile has no alpha, so a result
	// that is not opaque indicates that case.
	rgba, ok := img.(interface{ Opaque() bool })
	if !ok || !rgba.Opaque() {
		return nil, errCodedData
	}
	return img, nil
}

func decodeHEVC(tile heif.Tile, data []byte) (image.Image, error) {
	// The WebAssembly decoder pads rows to 64 samples, but its Go wrapper assumes no padding. A narrow tile is
	// therefore declared as safeWidth wide, so that the wrapper's buffer holds the padded rows, and the strides and
	// plane offsets are recomputed below.
	const minRow, safeWidth = 64, 128
	width := tile.Width
	inWebAssembly := heic.Dynamic() != nil
	if inWebAssembly {
		width = max(width, safeWidth)
	}
	file, err := tile.BuildStandaloneFile(newMemorySource(data).readBytes, len(data), width)
	if err != nil {
		return nil, err
	}
	img, err := heic.Decode(bytes.NewReader(file))
	if err != nil {
		return nil, errCodedData
	}
	if !inWebAssembly {
		return img, nil
	}
	computeStride := func(sampleCount, sampleSize int) int {
		return divideRoundingUp(max(sampleCount+sampleCount&1, minRow)*sampleSize, 16) * 16
	}
	bounds := image.Rect(0, 0, tile.Width, tile.Height)
	switch img := img.(type) {
	case *image.NRGBA:
		img.Rect = bounds
		img.Stride = computeStride(tile.Width, 4)
		repairFirstRow(img.Pix, img.Stride)
	case *image.YCbCr:
		if width != tile.Width {
			stepX, stepY := getChromaSteps(img.SubsampleRatio)
			img.Rect = bounds
			img.YStride = computeStride(tile.Width, 1)
			img.CStride = computeStride(divideRoundingUp(tile.Width, stepX), 1)
			img.Y = slices.Concat(img.Y, img.Cb, img.Cr)
			img.Cb = img.Y[img.YStride*tile.Height:]
			img.Cr = img.Cb[img.CStride*divideRoundingUp(tile.Height, stepY):]
		}
		repairFirstRow(img.Y, img.YStride)
	}
	return img, nil
}

// repairFirstRow works around a use-after-free in the wrapper: it frees the pixel buffer before returning it, and the
// allocator writes free-list pointers over the first 32 bytes. Those bytes are copied from the second row.
func repairFirstRow(pix []byte, stride int) {
	const overwritten = 32
	if len(pix) >= stride+overwritten {
		copy(pix[:overwritten], pix[stride:])
	}
}
