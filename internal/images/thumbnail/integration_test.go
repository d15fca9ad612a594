//go:build servers

package thumbnail_test

import (
	"bytes"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

func newBuiltinGenerator() *thumbnail.Generator {
	options := testenv.BuildDefaults[thumbnail.Options]()
	options.Builtin = true
	return thumbnail.New(options)
}

func TestBuiltinDecodersDecodeHEICAndAVIF(t *testing.T) {
	generator := newBuiltinGenerator()
	for _, pattern := range []string{"card/*.heic", "card/*.avif"} {
		runWithEachFile(t, pattern, func(t *testing.T, data []byte) {
			t.Parallel()
			requireTestPattern(t, generator, data)
		})
	}
	t.Run("first row has no artifacts", func(t *testing.T) {
		output := decodeJPEG(t, requireThumbnails(t, generator, readFile(t, "testdata/card/8-bit.heic"))[0])
		topRow := image.Rect(0, 0, 24, 1)
		expected := imaging.Crop(drawTestPattern(patternWidth, patternHeight), topRow)
		require.Less(t, computeMeanDifference(imaging.Crop(output, topRow), expected), 4.0)
	})
	t.Run("corrupt coded data", func(t *testing.T) {
		data := overwriteAfterMarker(
			t, readFile(t, "testdata/mirrored.avif"), "mdat", bytes.Repeat([]byte{0x55}, 60)...,
		)
		require.Contains(t, requireFailureReason(t, generator, data), "damaged")
	})
}

func TestSamplesMatchLibvips(t *testing.T) {
	generators := []*thumbnail.Generator{newTurboGenerator(t), newBuiltinGenerator()}
	paths, err := filepath.Glob(testenv.GetSamplePath(t, "images", "forms", "*"))
	require.NoError(t, err)
	paths = append(paths, testenv.GetSamplePath(t, "images", "photos", "potted-plant-8mp-phone-rot6.jpg"))
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			saved := filepath.Join(t.TempDir(), "expected.jpg")
			args := []string{"thumbnail", path, saved + "[Q=100,background=255]", "300", "--size=down"}
			if strings.Contains(path, "-icc-") || strings.HasSuffix(path, ".heic") {
				args = append(args, "--export-profile=srgb", "--intent=perceptual")
			}
			runVips(t, args...)
			expected := decodeJPEG(t, readFile(t, saved))
			tolerance := 4.0
			if strings.Contains(path, "cmyk") || strings.Contains(path, "ycck") {
				tolerance = 25 // libvips uses a different default CMYK profile and black point.
			}
			// Compare at 8x8 pixels, so that color and orientation affect the result but compression does not.
			downsampleImage := func(img image.Image) image.Image { return imaging.Fit(img, 8, 8, imaging.Box) }
			// libvips ignores the linear gAMA chunk of the PngSuite files, so remove it from the input.
			// TestPNGColorChunksApplyInPrecedenceOrder covers the gamma conversion.
			data := bytes.Replace(readFile(t, path), buildPNGChunk("gAMA", encodeUint32s(100000)), nil, 1)
			for _, generator := range generators {
				output := decodeJPEG(t, requireThumbnails(t, generator, data)[2])
				require.Equal(t, expected.Bounds(), output.Bounds())
				require.Less(t, computeMeanDifference(downsampleImage(output), downsampleImage(expected)), tolerance)
			}
		})
	}
}

func TestImageNearPixelLimitDecodesCorrectly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large.jpg")
	runVips(t, "resize", "testdata/card/interlaced.png", path, "222", "--vscale=215", "--kernel=nearest")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	info, err := inspectBytes(data)
	require.NoError(t, err)
	require.InDelta(t, 119.7e6, info.Width*info.Height, 0.1e6)
	requireQuadrantColors(t, requireThumbnails(t, newTurboGenerator(t), data)[0], getQuadrantColors(), 5)
}
