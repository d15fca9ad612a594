package thumbnail_test

import (
	"image"
	"image/color"
	"math"
	"runtime"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

func newSmallSizeGenerator(builtin bool) *thumbnail.Generator {
	options := testenv.BuildDefaults[thumbnail.Options]()
	options.Sizes = []int{64, 30, 11, 1}
	options.Builtin = builtin
	return thumbnail.New(options)
}

func TestAnyAspectRatioIsScaledToEachSizeWithSameColor(t *testing.T) {
	generators := []*thumbnail.Generator{newSmallSizeGenerator(false), newSmallSizeGenerator(true)}
	fill := color.NRGBA{200, 60, 50, 255}
	rapid.Check(t, func(r *rapid.T) {
		width := rapid.IntRange(1, 3000).Draw(r, "width")
		height := rapid.IntRange(1, 12000/width).Draw(r, "height")
		encode := rapid.SampledFrom([]func(testing.TB, image.Image) []byte{encodeJPEG, encodePNG}).Draw(r, "format")
		generator := rapid.SampledFrom(generators).Draw(r, "codec")
		output, err := generateThumbnails(t, generator, encode(t, imaging.New(width, height, fill)))
		require.NoError(r, err)
		for i, side := range []float64{64, 30, 11, 1} {
			img := decodeJPEG(t, output[i])
			scale := min(side/float64(max(width, height)), 1)
			size := img.Bounds().Size()
			require.InDelta(r, max(float64(width)*scale, 1), size.X, 0.501)
			require.InDelta(r, max(float64(height)*scale, 1), size.Y, 0.501)
			require.Less(r, computeMeanDifference(img, imaging.New(size.X, size.Y, fill)), 2.0)
		}
	})
}

func TestHighFrequencyStripesDoNotAlias(t *testing.T) {
	for _, width := range []int{137, 174, 191, 193, 260, 385, 800} {
		stripes := image.NewGray(image.Rect(0, 0, width, 48))
		for i := range stripes.Pix {
			stripes.Pix[i] = byte(128 + 100*math.Sin(2*math.Pi*float64(i%width)/3))
		}
		large := decodeJPEG(t, requireThumbnails(t, newSmallSizeGenerator(false), encodeJPEG(t, stripes))[0])
		size := large.Bounds().Size()
		require.Less(t,
			computeMeanDifference(large, imaging.Resize(stripes, size.X, size.Y, imaging.Lanczos)), 10.0, "width %d",
			width,
		)
	}
}

func TestCoreCountDoesNotChangeOutput(t *testing.T) {
	data := readFile(t, "testdata/restarts-large.jpg")
	generateWithCores := func(cores, side int) thumbnail.Set {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		options := testenv.BuildDefaults[thumbnail.Options]()
		options.Sizes = []int{side, 60, 30, 10}
		return requireThumbnails(t, thumbnail.New(options), data)
	}
	// Each side selects a different DCT scale.
	for _, side := range []int{540, 500, 250, 100} {
		singleCoreOutput := generateWithCores(1, side)
		requireQuadrantColors(t, singleCoreOutput[0], getQuadrantColors(), 8)
		require.Equal(t, singleCoreOutput, generateWithCores(4, side))
	}
}

func TestOptionsValidationNamesInvalidFlag(t *testing.T) {
	require.NoError(t, testenv.BuildDefaults[thumbnail.Options]().Validate())
	for flag, changes := range map[string][]func(*thumbnail.Options){
		"--thumbnail-sizes": {
			func(o *thumbnail.Options) { o.Sizes = o.Sizes[:3] },
			func(o *thumbnail.Options) { o.Sizes[3] = 0 },
			func(o *thumbnail.Options) { o.Sizes[2] = 700 },
		},
		"--thumbnail-quality": {func(o *thumbnail.Options) { o.Quality = 101 }},
		"--image-memory":      {func(o *thumbnail.Options) { o.MemoryMB = 1 }},
	} {
		for _, change := range changes {
			options := testenv.BuildDefaults[thumbnail.Options]()
			change(&options)
			require.ErrorContains(t, options.Validate(), flag)
		}
	}
}

func TestFingerprintDependsOnlyOnSizesAndQuality(t *testing.T) {
	computeFingerprint := func(change func(*thumbnail.Options)) string {
		options := testenv.BuildDefaults[thumbnail.Options]()
		change(&options)
		return thumbnail.New(options).ComputeFingerprint()
	}
	baseline := computeFingerprint(func(o *thumbnail.Options) { o.Builtin, o.MemoryMB = true, 999 })
	require.Equal(t, baseline, computeFingerprint(func(*thumbnail.Options) {}))
	require.NotEqual(t, baseline, computeFingerprint(func(o *thumbnail.Options) { o.Quality++ }))
	require.NotEqual(t, baseline, computeFingerprint(func(o *thumbnail.Options) { o.Sizes[3]++ }))
}
