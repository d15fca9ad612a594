package thumbnail_test

import (
	"encoding/binary"
	"image/color"
	"slices"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
)

// requireSolidColor checks that every quadrant of the largest thumbnail of data has the expected color.
func requireSolidColor(t *testing.T, generator *thumbnail.Generator, data []byte, expected [3]uint8) {
	t.Helper()
	fill := color.NRGBA{expected[0], expected[1], expected[2], 255}
	requireQuadrantColors(t, requireThumbnails(t, generator, data)[0], [4]color.NRGBA{fill, fill, fill, fill}, 3)
}

func requireUnsupported(t *testing.T, data []byte, cause string) {
	t.Helper()
	_, err := inspectBytes(data)
	require.ErrorIs(t, err, thumbnail.ErrUnsupported)
	require.ErrorContains(t, err, cause)
}

// buildColorEXIF returns EXIF data with a ColorSpace tag and an interoperability index of three characters.
func buildColorEXIF(colorSpace int, interopIndex string) []byte {
	const exifOffset, interopOffset = 26, 56
	return slices.Concat(
		[]byte("MM\x00*"), encodeUint32s(8),
		[]byte{0, 1}, encodeUint32s(34665<<16|4, 1, exifOffset, 0),
		[]byte{0, 2}, encodeUint32s(40961<<16|3, 1, colorSpace<<16, 40965<<16|4, 1, interopOffset, 0),
		[]byte{0, 1}, encodeUint32s(1<<16|2, 4), []byte(interopIndex+"\x00"), encodeUint32s(0),
	)
}

// buildSwappedProfile returns an ICC profile that exchanges red and green.
func buildSwappedProfile() []byte {
	red, green, blue := getSRGBPrimaries()
	return buildMatrixProfile(green, red, blue)
}

func TestAdobeRGBInEXIFIsConvertedToSRGB(t *testing.T) {
	t.Parallel()
	stored := [3]uint8{180, 90, 60}
	// These values follow from the matrices in the Adobe RGB (1998) and sRGB specifications.
	converted := [3]uint8{205, 90, 56}
	picture := imaging.New(32, 32, color.NRGBA{stored[0], stored[1], stored[2], 255})
	plain := encodeJPEG(t, picture)
	addEXIF := func(colorSpace int, interopIndex string) []byte {
		return insertJPEGSegment(plain, 0xe1, "Exif\x00\x00", string(buildColorEXIF(colorSpace, interopIndex)))
	}
	adobeRGB := addEXIF(0xffff, "R03")
	generator := newMaxQualityGenerator()
	requireSolidColor(t, generator, adobeRGB, converted)
	requireSolidColor(t, generator, addEXIF(2, "R98"), converted)
	requireSolidColor(
		t,
		generator,
		insertPNGChunk(encodePNG(t, picture), "eXIf", buildColorEXIF(0xffff, "R03")),
		converted,
	)
	requireSolidColor(t, generator, addEXIF(0xffff, "R98"), stored)
	// An editor that converts to sRGB sets ColorSpace or embeds a profile, and may keep the index.
	requireSolidColor(t, generator, addEXIF(1, "R03"), stored)
	sRGBProfile := string(buildMatrixProfile(getSRGBPrimaries()))
	requireSolidColor(t, generator, insertJPEGSegment(adobeRGB, 0xe2, "ICC_PROFILE\x00\x01\x01", sRGBProfile), stored)
}

func TestPNGColorChunksApplyInPrecedenceOrder(t *testing.T) {
	t.Parallel()
	type chunks = map[string][]byte
	addChunks := func(fill [3]uint8, added chunks) []byte {
		data := encodePNG(t, imaging.New(32, 32, color.NRGBA{fill[0], fill[1], fill[2], 255}))
		for kind, body := range added {
			data = insertPNGChunk(data, kind, body)
		}
		return data
	}
	stored := [3]uint8{160, 80, 40}
	swapped := [3]uint8{80, 160, 40}
	gray := [3]uint8{128, 128, 128}
	linearGamma := encodeUint32s(100000)
	swappedPrimaries := encodeUint32s(31270, 32900, 30000, 60000, 64000, 33000, 15000, 6000)
	d50White := encodeUint32s(34570, 35850, 64000, 33000, 30000, 60000, 15000, 6000)
	profile := append([]byte("name\x00\x00"), compressZlib(buildSwappedProfile())...)
	generator := newMaxQualityGenerator()
	for name, test := range map[string]struct {
		stored   [3]uint8
		chunks   chunks
		expected [3]uint8
	}{
		// The PNG specification's formula is sample ^ (1 / (gamma * 2.2)).
		"gamma 1/1.8":            {stored, chunks{"gAMA": encodeUint32s(55556)}, [3]uint8{174, 99, 56}},
		"linear gamma":           {stored, chunks{"gAMA": linearGamma}, [3]uint8{206, 151, 110}},
		"gamma 0 is ignored":     {stored, chunks{"gAMA": encodeUint32s(0)}, stored},
		"chromaticities":         {stored, chunks{"cHRM": swappedPrimaries}, swapped},
		"white point is adapted": {gray, chunks{"cHRM": d50White}, gray},
		"sRGB over gAMA and cHRM": {
			stored, chunks{"sRGB": {0}, "gAMA": linearGamma, "cHRM": swappedPrimaries}, stored,
		},
		"iCCP over sRGB and gAMA": {stored, chunks{"iCCP": profile, "sRGB": {0}, "gAMA": linearGamma}, swapped},
		"cICP over iCCP":          {stored, chunks{"cICP": {1, 13, 0, 1}, "iCCP": profile}, stored},
		"cICP narrow range":       {stored, chunks{"cICP": {1, 13, 0, 0}}, [3]uint8{168, 75, 28}},
		"cICP linear":             {stored, chunks{"cICP": {1, 8, 0, 1}}, [3]uint8{208, 152, 110}},
		"cICP PQ at 94 nits":      {gray, chunks{"cICP": {1, 16, 0, 1}}, [3]uint8{180, 180, 180}},
		"cICP HLG at 51 nits":     {gray, chunks{"cICP": {9, 18, 0, 1}}, [3]uint8{136, 136, 136}},
	} {
		t.Run(name, func(t *testing.T) {
			requireSolidColor(t, generator, addChunks(test.stored, test.chunks), test.expected)
		})
	}

	sRGBNumbers := chunks{
		"gAMA": encodeUint32s(45455), "cHRM": encodeUint32s(31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
	}
	require.Equal(t,
		requireThumbnails(t, generator, addChunks(stored, nil)),
		requireThumbnails(t, generator, addChunks(stored, sRGBNumbers)),
	)
	requireUnsupported(t, addChunks(stored, chunks{"cICP": {10, 17, 0, 1}}), "transfer function 17")
	requireUnsupported(t, addChunks(stored, chunks{"cHRM": encodeUint32s(1, 1, 1, 1, 1, 1, 1, 1)}), "cHRM")
}

func TestUnconvertibleHEIFCodePointsAreRejected(t *testing.T) {
	avif := readFile(t, "testdata/card/10-bit-limited.avif")
	requireUnsupported(t, overwriteAfterMarker(t, avif, "nclx", 0, 1, 0, 9), "transfer function 9")
	requireUnsupported(t, overwriteAfterMarker(t, avif, "nclx", 0, 1, 0, 13, 0, 14), "colour matrix 14")
}

func TestGIFProfileIsApplied(t *testing.T) {
	t.Parallel()
	extension := []byte("\x21\xff\x0bICCRGBG1012")
	for block := range slices.Chunk(buildSwappedProfile(), 255) {
		extension = append(append(extension, byte(len(block))), block...)
	}
	// The GIF has a comment extension, the profile, and one pixel with index 0 in a palette of two colors.
	data := slices.Concat(
		[]byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\xa0\x50\x28\x00\x00\x00\x21\xfe\x01x\x00"), extension,
		[]byte("\x00\x2c\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02\x44\x01\x00\x3b"),
	)
	red, green, blue, _ := decodeJPEG(t, requireThumbnails(t, newMaxQualityGenerator(), data)[0]).At(0, 0).RGBA()
	require.InDeltaSlice(t, []uint32{80, 160, 40}, []uint32{red >> 8, green >> 8, blue >> 8}, 3)
}

// buildBMP returns a 32-bit BMP of the color (160, 80, 40) with a version 5 header, followed by profile.
// fields maps offsets in the file to values.
func buildBMP(fourthByte byte, fields map[int]uint32, profile []byte) []byte {
	const headersSize, side = 138, 16
	pixels := slices.Repeat([]byte{40, 80, 160, fourthByte}, side*side)
	data := slices.Concat([]byte("BM"), make([]byte, headersSize-2), pixels, profile)
	defaults := map[int]uint32{
		10: headersSize, 14: 124, 18: side, 22: side, 26: 32<<16 | 1,
		126: uint32(124 + len(pixels)), 130: uint32(len(profile)),
	}
	for _, values := range []map[int]uint32{defaults, fields} {
		for offset, value := range values {
			binary.LittleEndian.PutUint32(data[offset:], value)
		}
	}
	return data
}

func TestBMPAlphaMaskAndColorSpaceAreApplied(t *testing.T) {
	t.Parallel()
	const alphaMask, spaceType = 66, 70
	generator := newMaxQualityGenerator()
	stored := [3]uint8{160, 80, 40}
	swapped := [3]uint8{80, 160, 40}
	requireSolidColor(t, generator, buildBMP(7, nil, nil), stored)
	requireSolidColor(t, generator, buildBMP(0, map[int]uint32{alphaMask: 0xff000000}, nil), stored)
	requireSolidColor(
		t,
		generator,
		buildBMP(255, map[int]uint32{spaceType: 0x4d424544}, buildSwappedProfile()),
		swapped,
	)
	swappedEndpoints := map[int]uint32{
		// These fields are the X, Y and Z of each primary.
		74: 30, 78: 60, 82: 10, 86: 64, 90: 33, 94: 3, 98: 15, 102: 6, 106: 79,
		110: 144179, // This is gamma 2.2 in 16.16 fixed point.
	}
	requireSolidColor(t, generator, buildBMP(255, swappedEndpoints, nil), swapped)
	requireUnsupported(t, buildBMP(255, map[int]uint32{spaceType: 0x4c494e4b}, nil), "another file")
}
