package thumbnail_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// encodeUint32s returns values as consecutive big-endian 32-bit integers.
func encodeUint32s(values ...int) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint32(data, uint32(value))
	}
	return data
}

func buildOrientationEXIF(orientation int) []byte {
	return slices.Concat(
		[]byte("MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03"), encodeUint32s(1, orientation<<16, 0),
	)
}

func insertJPEGSegment(jpeg []byte, marker byte, parts ...string) []byte {
	var body []byte
	for _, part := range parts {
		body = append(body, part...)
	}
	header := binary.BigEndian.AppendUint16([]byte{0xff, marker}, uint16(2+len(body)))
	return slices.Concat(jpeg[:2], header, body, jpeg[2:])
}

func encodePNG(t testing.TB, img image.Image) []byte {
	var data bytes.Buffer
	require.NoError(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, img))
	return data.Bytes()
}

func buildPNGChunk(kind string, body []byte) []byte {
	named := append([]byte(kind), body...)
	return slices.Concat(encodeUint32s(len(body)), named, encodeUint32s(int(crc32.ChecksumIEEE(named))))
}

func insertPNGChunk(png []byte, kind string, body []byte) []byte {
	const afterHeader = 33
	return slices.Concat(png[:afterHeader], buildPNGChunk(kind, body), png[afterHeader:])
}

func compressZlib(data []byte) []byte {
	var compressed bytes.Buffer
	writer := zlib.NewWriter(&compressed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return compressed.Bytes()
}

func appendWebPChunk(webp []byte, kind string, body []byte) []byte {
	header := binary.LittleEndian.AppendUint32([]byte(kind), uint32(len(body)))
	webp = slices.Concat(webp, header, body, make([]byte, len(body)%2))
	binary.LittleEndian.PutUint32(webp[4:], uint32(len(webp)-8))
	return webp
}

// setTIFFOrientation overwrites the existing Orientation tag of a little-endian TIFF.
func setTIFFOrientation(t testing.TB, tiff []byte, orientation int) []byte {
	const entry = "\x12\x01\x03\x00\x01\x00\x00\x00"
	return overwriteAfterMarker(t, tiff, entry, byte(orientation))
}

// overwriteAfterMarker returns a copy of data with replacement written after the first occurrence of marker.
func overwriteAfterMarker(t testing.TB, data []byte, marker string, replacement ...byte) []byte {
	offset := bytes.Index(data, []byte(marker))
	require.GreaterOrEqual(t, offset, 0, "no %q", marker)
	data = slices.Clone(data)
	copy(data[offset+len(marker):], replacement)
	return data
}

// buildMatrixProfile returns an ICC profile with the sRGB curve and these primaries, as XYZ under D50.
func buildMatrixProfile(red, green, blue [3]float64) []byte {
	encodeFixedPoint := func(values ...float64) (data []byte) {
		for _, value := range values {
			data = append(data, encodeUint32s(int(math.Round(value*65536)))...)
		}
		return data
	}
	buildXYZTag := func(v [3]float64) []byte {
		return append([]byte("XYZ \x00\x00\x00\x00"), encodeFixedPoint(v[:]...)...)
	}
	curve := append(
		[]byte("para\x00\x00\x00\x00\x00\x03\x00\x00"),
		encodeFixedPoint(2.4, 1/1.055, 0.055/1.055, 1/12.92, 0.04045)...,
	)
	names := []string{"rXYZ", "gXYZ", "bXYZ", "rTRC", "gTRC", "bTRC"}
	bodies := [][]byte{buildXYZTag(red), buildXYZTag(green), buildXYZTag(blue), curve, curve, curve}

	profile := make([]byte, 128)
	copy(profile[8:], "\x04\x00\x00\x00mntrRGB XYZ ")
	copy(profile[36:], "acsp")
	copy(profile[68:], encodeFixedPoint(0.9642, 1, 0.8249))
	profile = append(profile, encodeUint32s(len(names))...)
	offset := len(profile) + 12*len(names)
	for i, name := range names {
		profile = append(append(profile, name...), encodeUint32s(offset, len(bodies[i]))...)
		offset += len(bodies[i])
	}
	copy(profile, encodeUint32s(offset))
	return append(profile, slices.Concat(bodies...)...)
}

// getSRGBPrimaries returns the XYZ values of the sRGB primaries, adapted to D50.
func getSRGBPrimaries() (red, green, blue [3]float64) {
	return [3]float64{0.4361, 0.2225, 0.0139}, [3]float64{0.3851, 0.7169, 0.0971}, [3]float64{0.1431, 0.0606, 0.7141}
}
