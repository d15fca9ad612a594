package thumbnail_test

import (
	"image/color"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

// newMaxQualityGenerator uses JPEG quality 100, so that compression error does not mask color conversion error.
func newMaxQualityGenerator() *thumbnail.Generator {
	options := testenv.BuildDefaults[thumbnail.Options]()
	options.Quality = 100
	return thumbnail.New(options)
}

func TestProfilesAreConvertedToSRGB(t *testing.T) {
	red, green, blue := getSRGBPrimaries()
	profile := string(buildMatrixProfile(green, red, blue))
	expected := getQuadrantColors()
	for i := range expected {
		expected[i].R, expected[i].G = expected[i].G, expected[i].R
	}
	plain := readFile(t, "testdata/card/sampling-2x2.jpg")
	generator := newMaxQualityGenerator()
	firstChunk := insertJPEGSegment(plain, 0xe2, "ICC_PROFILE\x00\x01\x02", profile[:99])
	bothChunks := insertJPEGSegment(firstChunk, 0xe2, "ICC_PROFILE\x00\x02\x02", profile[99:])
	pngProfile := append([]byte("name\x00\x00"), compressZlib([]byte(profile))...)
	for name, data := range map[string][]byte{
		"jpeg":                      insertJPEGSegment(plain, 0xe2, "ICC_PROFILE\x00\x01\x01", profile),
		"jpeg, chunks out of order": bothChunks,

		"png":  insertPNGChunk(readFile(t, "testdata/card/alpha.png"), "iCCP", pngProfile),
		"webp": appendWebPChunk(readFile(t, "testdata/card/alpha-lossy.webp"), "ICCP", []byte(profile)),
	} {
		t.Run(
			name,
			func(t *testing.T) { requireQuadrantColors(t, requireThumbnails(t, generator, data)[0], expected, 3) },
		)
	}
}

func TestSRGBProfileDoesNotChangeOutput(t *testing.T) {
	plain := readFile(t, "testdata/card/sampling-2x2.jpg")
	tagged := insertJPEGSegment(plain, 0xe2, "ICC_PROFILE\x00\x01\x01", string(buildMatrixProfile(getSRGBPrimaries())))
	generator := newMaxQualityGenerator()
	require.Equal(t, requireThumbnails(t, generator, plain), requireThumbnails(t, generator, tagged))
}

func TestDisplayP3CodePointsAreConvertedToSRGB(t *testing.T) {
	data := insertPNGChunk(readFile(t, "testdata/card/alpha.png"), "cICP", []byte{12, 13, 0, 1})
	// The expected values are the test pattern's colors, converted with the published Display P3 to sRGB matrix.
	expected := [4]color.NRGBA{{217, 42, 39, 255}, {0, 173, 66, 255}, {50, 91, 197, 255}, {255, 255, 255, 255}}
	output := requireThumbnails(t, newMaxQualityGenerator(), data)
	requireQuadrantColors(t, output[0], expected, 4)
}

func TestCMYKWithoutProfileApproximatesPressProfile(t *testing.T) {
	// The expected values come from sharp's default CMYK profile. Subtracting ink from white differs by 40 levels.
	expected := [4]color.NRGBA{{190, 80, 58, 255}, {68, 130, 104, 255}, {73, 88, 136, 255}, {255, 255, 255, 255}}
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		runWithEachFile(t, "cmyk*", func(t *testing.T, data []byte) {
			requireQuadrantColors(t, requireThumbnails(t, generator, data)[0], expected, 28)
		})
	})
}
