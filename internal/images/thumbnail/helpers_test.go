package thumbnail_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

type runner[T any] interface {
	testing.TB
	Run(string, func(T)) bool
}

// runWithEachCodec runs a test or benchmark once with libjpeg-turbo and once with the built-in codec.
func runWithEachCodec[T runner[T]](t T, test func(T, *thumbnail.Generator)) {
	t.Run("turbo", func(t T) { test(t, newTurboGenerator(t)) })
	t.Run("builtin", func(t T) {
		options := testenv.BuildDefaults[thumbnail.Options]()
		options.Builtin = true
		test(t, thumbnail.New(options))
	})
}

func newTurboGenerator(t testing.TB) *thumbnail.Generator {
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	if generator.GetCodec().IsFallback {
		testenv.Skip(t, "libjpeg-turbo is not installed")
	}
	return generator
}

func readFile(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return data
}

func inspectBytes(data []byte) (thumbnail.Info, error) {
	return thumbnail.InspectImage(bytes.NewReader(data), int64(len(data)))
}

func generateThumbnails(t testing.TB, generator *thumbnail.Generator, data []byte) (thumbnail.Set, error) {
	return generator.GenerateThumbnails(t.Context(), bytes.NewReader(data), int64(len(data)))
}

func requireThumbnails(t testing.TB, generator *thumbnail.Generator, data []byte) thumbnail.Set {
	t.Helper()
	thumbnails, err := generateThumbnails(t, generator, data)
	require.NoError(t, err)
	return thumbnails
}

// requireFailureReason requires that data fails with a permanent error, and returns that error's Reason.
func requireFailureReason(t testing.TB, generator *thumbnail.Generator, data []byte) string {
	t.Helper()
	_, err := generateThumbnails(t, generator, data)
	var imageErr *thumbnail.PermanentError
	require.ErrorAs(t, err, &imageErr)
	return imageErr.Reason
}

func decodeJPEG(t testing.TB, data []byte) image.Image {
	img, err := jpeg.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	return img
}

func encodeJPEG(t testing.TB, img image.Image) []byte {
	var data bytes.Buffer
	require.NoError(t, jpeg.Encode(&data, img, &jpeg.Options{Quality: 95}))
	return data.Bytes()
}

// getQuadrantColors returns the test pattern's colors: top left, top right, bottom left, bottom right.
func getQuadrantColors() [4]color.NRGBA {
	return [4]color.NRGBA{{200, 60, 50, 255}, {70, 170, 80, 255}, {60, 90, 190, 255}, {255, 255, 255, 255}}
}

// drawTestPattern returns the four-color image that the files in testdata/card contain.
func drawTestPattern(width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i, fill := range getQuadrantColors() {
		corner := image.Pt(i%2*width/2, i/2*height/2)
		draw.Draw(img, img.Rect.Add(corner), image.NewUniform(fill), image.Point{}, draw.Src)
	}
	return img
}

// requireQuadrantColors compares the mean color at the center of each quadrant of thumbnail with expected.
func requireQuadrantColors(t testing.TB, thumbnail []byte, expected [4]color.NRGBA, tolerance float64) {
	t.Helper()
	img := decodeJPEG(t, thumbnail)
	size := img.Bounds().Size()
	for i, expected := range expected {
		x := i % 2 * 4
		y := i / 2 * 4
		middle := imaging.Crop(img, image.Rect(size.X*(x+1)/8, size.Y*(y+1)/8, size.X*(x+3)/8, size.Y*(y+3)/8))
		actual := imaging.Resize(middle, 1, 1, imaging.Box).NRGBAAt(0, 0)
		require.InDeltaSlice(t, []uint8{expected.R, expected.G, expected.B}, []uint8{actual.R, actual.G, actual.B},
			tolerance, "quadrant %d is %v, expected %v", i, actual, expected)
	}
}

// computeMeanDifference returns the mean absolute difference between the 8-bit RGB samples of two opaque images.
func computeMeanDifference(a, b image.Image) float64 {
	samplesA := imaging.Clone(a).Pix
	samplesB := imaging.Clone(b).Pix
	sum := 0.0
	for i := range samplesA {
		sum += math.Abs(float64(samplesA[i]) - float64(samplesB[i]))
	}
	return sum / float64(len(samplesA)/4*3)
}

func TestMain(m *testing.M) {
	// By default, the race detector delays the exit of each child process by one second.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}

// runWithEachFile runs test as a subtest for every file in testdata that matches pattern.
func runWithEachFile(t *testing.T, pattern string, test func(t *testing.T, data []byte)) {
	paths, err := filepath.Glob(filepath.Join("testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, readFile(t, path)) })
	}
}
