package thumbnail_test

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
	"testing"
)

// tiffTags maps tag numbers to their SHORT values.
type tiffTags = map[uint16][]uint16

// buildTIFF returns a TIFF of 16 x 16 pixels in one strip, by default uncompressed 8-bit RGB.
// A tag whose value in overrides is nil is omitted.
func buildTIFF(strip []byte, overrides tiffTags) []byte {
	const headerSize, short = 8, 3
	tags := tiffTags{256: {16}, 257: {16}, 258: {8, 8, 8}, 262: {2}, 273: {headerSize}, 279: {uint16(len(strip))}}
	maps.Copy(tags, overrides)
	maps.DeleteFunc(tags, func(_ uint16, values []uint16) bool { return values == nil })
	order := binary.LittleEndian
	data := slices.Concat([]byte("II*\x00\x00\x00\x00\x00"), strip)
	directory := order.AppendUint16(nil, uint16(len(tags)))
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		values := tags[tag]
		directory = order.AppendUint16(order.AppendUint16(directory, tag), short)
		directory = order.AppendUint32(directory, uint32(len(values)))
		if len(values) == 1 {
			directory = order.AppendUint32(directory, uint32(values[0]))
			continue
		}
		directory = order.AppendUint32(directory, uint32(len(data)))
		for _, value := range values {
			data = order.AppendUint16(data, value)
		}
	}
	order.PutUint32(data[4:], uint32(len(data)))
	return slices.Concat(data, directory, make([]byte, 4))
}

func reverseBits(data []byte) []byte {
	reversed := make([]byte, len(data))
	for index, value := range data {
		reversed[index] = bits.Reverse8(value)
	}
	return reversed
}

func TestTIFFFillOrderPredictorAndPaletteAreNormalized(t *testing.T) {
	t.Parallel()
	expected := [3]uint8{160, 80, 40}
	pixels := slices.Repeat(expected[:], 16*16)
	palette := make([]uint16, 3*256)
	for channel, value := range expected {
		palette[256*channel] = uint16(value)
	}
	generator := newMaxQualityGenerator()
	for name, data := range map[string][]byte{
		"fill order 2":                  buildTIFF(reverseBits(pixels), tiffTags{266: {2}}),
		"fill order 2 with Deflate":     buildTIFF(reverseBits(compressZlib(pixels)), tiffTags{259: {8}, 266: {2}}),
		"predictor without compression": buildTIFF(pixels, tiffTags{317: {2}}),
		"palette of 8-bit values":       buildTIFF(make([]byte, 16*16), tiffTags{258: {8}, 262: {3}, 320: palette}),
	} {
		t.Run(name, func(t *testing.T) { requireSolidColor(t, generator, data, expected) })
	}
	runWithEachFile(t, "white-ccitt-*", func(t *testing.T, data []byte) {
		requireSolidColor(t, generator, data, [3]uint8{255, 255, 255})
	})
}

func TestUnsupportedTIFFTagsAreRejected(t *testing.T) {
	for name, tags := range map[string]tiffTags{
		"floating-point predictor":   {259: {8}, 317: {3}},
		"no photometric":             {258: {8}, 262: nil},
		"one depth for two channels": {258: {8}, 262: {1}, 277: {2}},
		"inks other than CMYK":       {258: {8, 8, 8, 8}, 262: {5}, 332: {2}},
		"JPEG with WhiteIsZero":      {258: {8}, 259: {7}, 262: {0}},
	} {
		t.Run(name, func(t *testing.T) { requireUnsupported(t, buildTIFF(make([]byte, 4*16*16), tags), "a TIFF") })
	}
}
