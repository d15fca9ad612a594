package resample

import (
	"image"
	"math/rand/v2"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/images/thumbnail/limiter"
)

func generateRandomBytes(t *rapid.T, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "seed")}).Read(data)
	return data
}

func TestBlendKernelsMatchReferenceImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 130).Draw(t, "width")
		weights := rapid.SliceOfN(rapid.Int16Range(-6000, 20000), 1, 19).Draw(t, "weights")
		stride := width + rapid.IntRange(0, 5).Draw(t, "padding")
		src := generateRandomBytes(t, (len(weights)-1)*stride+width)
		expected := make([]byte, width)
		for x := range expected {
			sum := roundingOffset
			for k, weight := range weights {
				sum += int(src[k*stride+x]) * int(weight)
			}
			expected[x] = byte(min(max(sum>>weightBits, 0), 255))
		}
		for _, blend := range []func(_, _ []byte, _ int, _ []int16){blendRows, blendRowsGo} {
			actual := make([]byte, width+1)
			blend(actual[:width], src, stride, weights)
			require.Equal(t, append(expected, 0), actual)
		}
	})
}

func TestTransposeKernelsMatchReferenceImplementation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 70).Draw(t, "width")
		height := rapid.IntRange(1, 70).Draw(t, "height")
		srcStride := width + 2
		dstStride := height + 3
		src := generateRandomBytes(t, height*srcStride)
		expected := make([]byte, width*dstStride)
		for i := range width * height {
			expected[i%width*dstStride+i/width] = src[i/width*srcStride+i%width]
		}
		for _, kernel := range []func(_ []byte, _ int, _ []byte, _, _, _ int){transposeBlock, transposeBlockGo} {
			actual := make([]byte, len(expected))
			kernel(actual, dstStride, src, srcStride, width, height)
			require.Equal(t, expected, actual)
		}
	})
}

func TestResizeMatchesAFloatingPointLanczosInEveryOrientation(t *testing.T) {
	filter := NewLanczos3Filter()
	pool := limiter.NewPool(2, 64<<20)
	transforms := []func(image.Image) *image.NRGBA{
		imaging.Clone, imaging.FlipH, imaging.Rotate180, imaging.FlipV,
		imaging.Transpose, imaging.Rotate270, imaging.Transverse, imaging.Rotate90,
	}
	rapid.Check(t, func(t *rapid.T) {
		sourceWidth := rapid.IntRange(1, 90).Draw(t, "width")
		sourceHeight := rapid.IntRange(1, 90).Draw(t, "height")
		img := image.NewNRGBA(image.Rect(0, 0, sourceWidth, sourceHeight))
		for i, value := range generateRandomBytes(t, len(img.Pix)) {
			// Use only midtones, because the reference clamps between its passes in a different order.
			img.Pix[i] = 96 + value/4
			if i%4 == 3 {
				img.Pix[i] = 255
			}
		}
		orientation := rapid.IntRange(1, 8).Draw(t, "orientation")
		upright := transforms[orientation-1](img)
		width := rapid.IntRange(1, upright.Rect.Dx()).Draw(t, "to width")
		height := rapid.IntRange(1, upright.Rect.Dy()).Draw(t, "to height")
		expected := imaging.Resize(upright, width, height, imaging.Lanczos)

		reservation, err := pool.Acquire(t.Context(), limiter.MemoryEstimate{})
		require.NoError(t, err)
		defer reservation.Release()
		shape := NewPlane(width, height, 1, 1, 1)
		actual := []Plane{
			shape.AllocateSamples(reservation.AllocateBytes), shape.AllocateSamples(reservation.AllocateBytes),
		}
		source := NewPlane(sourceWidth, sourceHeight, 1, 1, 4).WithSamples(img.Pix, img.Stride)
		require.NoError(t, filter.ResizePlane(reservation, source, ConvertEXIFOrientation(orientation), actual...))
		for channel, plane := range actual {
			for i := range width * height {
				difference := int(plane.GetRow(i / width)[i%width]) - int(expected.Pix[4*i+channel])
				if difference < -2 || difference > 2 {
					t.Fatalf("channel %d of pixel %d differs by %d", channel, i, difference)
				}
			}
		}
	})
}
