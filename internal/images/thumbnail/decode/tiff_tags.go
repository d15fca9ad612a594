package decode

import (
	"bytes"
	"image"
	"maps"
	"slices"

	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/validation"
)

const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagStripOffsets    = 273
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripSizes      = 279
	tagPlanar          = 284
	tagPredictor       = 317
	tagPalette         = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileSizes       = 325
	tagInkSet          = 332
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagProfile         = 34675

	photometricWhiteIsZero = 0
	photometricBlackIsZero = 1
	photometricRGB         = 2
	photometricIndex       = 3
	photometricCMYK        = 5
	photometricYCbCr       = 6
	compressionUnspecified = 0
	compressionNone        = 1
	compressionGroup3      = 3
	compressionGroup4      = 4
	compressionLZW         = 5
	compressionJPEG        = 7
	compressionDeflate     = 8
	compressionPackBits    = 32773
	compressionOldDeflate  = 32946
	unassociatedAlpha      = 2
)

// checkSupported returns ErrUnsupported for a TIFF that the decoders would reject or decode incorrectly.
func (d tiffDirectory) checkSupported() error {
	compressions := []int{
		compressionUnspecified, compressionNone, compressionGroup3, compressionGroup4, compressionLZW,
		compressionJPEG, compressionDeflate, compressionOldDeflate, compressionPackBits,
	}
	bitDepth := max(d.readInteger(tagBitsPerSample), 1)
	switch {
	case d.readInteger(tagSubfileType)&1 == 1 || bytes.Equal(d.source.readBytes(8, 3), []byte("CR\x02")):
		return newUnsupportedError(validation.CodeTIFFCameraRaw, nil)
	case !slices.Contains(compressions, d.readInteger(tagCompression)):
		return newUnsupportedError(validation.CodeTIFFCompression, nil)
	case d.readInteger(tagSampleFormat) > 1 || bitDepth != 1 && bitDepth != 8 && bitDepth != 16:
		return newUnsupportedError(validation.CodeTIFFBitDepth, nil)
	case d.countChannels() > 1 && d.readInteger(tagPlanar) == 2:
		return newUnsupportedError(validation.CodeTIFFPlanar, nil)
	case d.usesPredictor() && d.readInteger(tagPredictor) > 2:
		return newUnsupportedError(validation.CodeTIFFPredictor, nil)
	case d.entries[tagPhotometric] == nil && !d.isCCITT():
		return newUnsupportedError(validation.CodeTIFFNoPhotometric, nil)
	case !d.hasSupportedColorModel():
		return newUnsupportedError(validation.CodeTIFFColorModel, nil)
	}
	return nil
}

// countChannels returns the number of BitsPerSample values, or 1 if the tag is absent.
func (d tiffDirectory) countChannels() int {
	return max(len(d.readIntegers(tagBitsPerSample)), 1)
}

func (d tiffDirectory) hasSupportedColorModel() bool {
	channelCount := d.countChannels()
	if d.readInteger(tagSamplesPerPixel) > channelCount {
		return false // Some channels have no BitsPerSample value.
	}
	isJPEG := d.readInteger(tagCompression) == compressionJPEG
	switch d.readInteger(tagPhotometric) {
	case photometricWhiteIsZero, photometricIndex:
		// The JPEG decoder applies neither WhiteIsZero nor a palette.
		return channelCount == 1 && !isJPEG
	case photometricBlackIsZero:
		return channelCount == 1
	case photometricRGB:
		return channelCount == 3 || channelCount == 4 && !isJPEG
	case photometricCMYK:
		// An InkSet above 1 declares inks other than CMYK.
		return channelCount == 4 && d.readInteger(tagInkSet) <= 1
	case photometricYCbCr:
		return isJPEG
	}
	return false
}

// estimateMemory counts the decoded image and the buffer for one strip, which the library grows by doubling.
func (d tiffDirectory) estimateMemory() limiter.MemoryEstimate {
	sampleSize := divideRoundingUp(max(d.readInteger(tagBitsPerSample), 1), 8)
	channelCount := d.countChannels()
	bytesPerPixel := sampleSize
	switch {
	case d.readInteger(tagPhotometric) == photometricIndex:
		bytesPerPixel = 1 + 4
	case channelCount > 1:
		bytesPerPixel *= 4
	}
	tileSize := d.getTileSize()
	imageBytes := d.readInteger(tagWidth) * d.readInteger(tagHeight) * bytesPerPixel
	tileBytes := tileSize.X * tileSize.Y * channelCount * sampleSize
	return limiter.MemoryEstimate{Heap: imageBytes + 3*tileBytes}
}

// getTileSize returns the size of a tile in pixels. It treats a strip as a tile with the width of the image.
func (d tiffDirectory) getTileSize() image.Point {
	width := d.readInteger(tagTileWidth)
	if width > 0 {
		return image.Pt(min(width, maxSide), min(max(d.readInteger(tagTileHeight), 1), maxSide))
	}
	size := image.Pt(d.readInteger(tagWidth), d.readInteger(tagHeight))
	rows := d.readInteger(tagRowsPerStrip)
	if rows > 0 {
		size.Y = min(size.Y, rows)
	}
	return size
}

// getTileExtents returns the file offset and the byte count of each tile or strip.
func (d tiffDirectory) getTileExtents() (offsets, sizes []int) {
	if d.readInteger(tagTileWidth) > 0 {
		return d.readIntegers(tagTileOffsets), d.readIntegers(tagTileSizes)
	}
	return d.readIntegers(tagStripOffsets), d.readIntegers(tagStripSizes)
}

// isTruncated reports whether a required tag value, tile or strip extends past the end of the file.
func (d tiffDirectory) isTruncated() bool {
	requiredTags := []uint16{
		tagBitsPerSample, tagStripOffsets, tagStripSizes, tagPalette,
		tagTileOffsets, tagTileSizes, tagJPEGTables, tagProfile,
	}
	for _, tag := range requiredTags {
		data, _ := d.readValue(tag)
		if data == nil && d.entries[tag] != nil {
			return true
		}
	}
	offsets, sizes := d.getTileExtents()
	for i := range min(len(offsets), len(sizes)) {
		if offsets[i]+sizes[i] > d.source.size {
			return true
		}
	}
	return false
}

// setShortTag replaces the entry for tag with one that has a single value of type SHORT.
func (d tiffDirectory) setShortTag(tag, value uint16) {
	const short = 3
	entry := d.order.AppendUint16(nil, tag)
	entry = d.order.AppendUint16(entry, short)
	entry = d.order.AppendUint32(entry, 1)
	entry = d.order.AppendUint16(entry, value)
	d.entries[tag] = append(entry, 0, 0)
}

// encodeEntries serializes the directory in tag order. The library requires that order, and some scanners write
// unsorted tags.
func (d tiffDirectory) encodeEntries() []byte {
	encoded := d.order.AppendUint16(nil, uint16(len(d.entries)))
	for _, tag := range slices.Sorted(maps.Keys(d.entries)) {
		encoded = append(encoded, d.entries[tag]...)
	}
	return encoded
}
