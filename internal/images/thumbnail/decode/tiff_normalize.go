package decode

import (
	"image"
	"image/color"
	"maps"
	"math/bits"
	"slices"
)

// The functions in this file make the TIFF library give libtiff's result for tags that it ignores or misreads.

func (d tiffDirectory) isCCITT() bool {
	compression := d.readInteger(tagCompression)
	return compression == compressionGroup3 || compression == compressionGroup4
}

// usesPredictor reports whether the Predictor tag applies. TIFF defines it only for LZW and Deflate.
func (d tiffDirectory) usesPredictor() bool {
	compressions := []int{compressionLZW, compressionDeflate, compressionOldDeflate}
	return slices.Contains(compressions, d.readInteger(tagCompression))
}

// normalizeFillOrder reverses the bits of each stored byte in data if FillOrder is 2.
// The library applies FillOrder only to CCITT data.
func (d tiffDirectory) normalizeFillOrder(data []byte) error {
	const leastSignificantBitFirst = 2
	if d.readInteger(tagFillOrder) != leastSignificantBitFirst || d.isCCITT() {
		return nil
	}
	offsets, sizes := d.getTileExtents()
	sizeByOffset := map[int]int{} // Identical tiles may have the same offset, and must be reversed only once.
	for index := range min(len(offsets), len(sizes)) {
		sizeByOffset[offsets[index]] = max(sizeByOffset[offsets[index]], sizes[index])
	}
	previousEnd := 0
	for _, offset := range slices.Sorted(maps.Keys(sizeByOffset)) {
		if offset < previousEnd {
			return errInconsistentTiles
		}
		previousEnd = offset + sizeByOffset[offset]
		for index := offset; index < previousEnd; index++ {
			data[index] = bits.Reverse8(data[index])
		}
	}
	return nil
}

// correctImage corrects, in place, the CCITT polarity and the 8-bit palettes that the library decodes incorrectly.
func (d tiffDirectory) correctImage(img image.Image) {
	switch img := img.(type) {
	case *image.Gray:
		// CCITT's "white" runs hold zero bits, which are black under BlackIsZero. The library makes them white.
		if d.isCCITT() && d.readInteger(tagPhotometric) == photometricBlackIsZero {
			for index, sample := range img.Pix {
				img.Pix[index] = ^sample
			}
		}
	case *image.Paletted:
		// Some writers store 8-bit values in the 16-bit palette.
		if slices.ContainsFunc(d.readIntegers(tagPalette), func(value int) bool { return value > 0xff }) {
			return
		}
		for index, entry := range img.Palette {
			red, green, blue, _ := entry.RGBA()
			img.Palette[index] = color.RGBA{R: byte(red), G: byte(green), B: byte(blue), A: 0xff}
		}
	}
}
