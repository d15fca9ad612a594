package thumbnail_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
	"aftersave/internal/validation"
)

func TestUnsupportedFileErrorListsSupportedFormats(t *testing.T) {
	requireRejected := func(t *testing.T, data []byte) {
		_, err := inspectBytes(data)
		require.ErrorIs(t, err, thumbnail.ErrUnsupported)
		require.ErrorContains(t, err, "JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC and AVIF")
	}
	for _, text := range []string{
		"", `<svg xmlns="http://www.w3.org/2000/svg"/>`, "%PDF-1.7", "BMW parts, by catalogue number",
		"RIFF\x04\x00\x00\x00WAVE", "\x00\x00\x00\x14ftypisom\x00\x00\x00\x00mp41",
	} {
		requireRejected(t, []byte(text))
	}
	runWithEachFile(t, "unsupported/*", requireRejected)
}

func TestRejectionsHaveCodesAndStoredReasonsAreLocalized(t *testing.T) {
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	gif := readFile(t, "testdata/card/alpha-animated.gif")
	for code, data := range map[validation.Code][]byte{
		validation.CodeUnsupportedImage:        []byte("%PDF-1.7"),
		validation.CodeUnsupportedImageVariant: readFile(t, "testdata/unsupported/planar.tiff"),
		validation.CodeImageTooLarge:           overwriteAfterMarker(t, gif, "GIF89a", 0, 0x40, 0, 0x40),
	} {
		_, err := inspectBytes(data)
		require.Equal(t, code, validation.Convert(err).Code)
		korean := validation.LocalizeError(err, "ko")
		require.NotRegexp(t, "[a-z]{3}", korean, "no English word remains")
		require.Equal(t, korean, validation.LocalizeStored(requireFailureReason(t, generator, data), "ko"))
	}
}

func TestOversizedImageIsRejectedFromHeader(t *testing.T) {
	buildPNG := func(width, height int) []byte {
		return append(
			[]byte("\x89PNG\r\n\x1a\n"), buildPNGChunk("IHDR", append(encodeUint32s(width, height), 8, 2, 0, 0, 0))...,
		)
	}
	_, err := inspectBytes(buildPNG(12000, 10000))
	require.NoError(t, err)

	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	jpeg := readFile(t, "testdata/card/rgb.jpg")
	gif := readFile(t, "testdata/card/alpha-animated.gif")
	webp := readFile(t, "testdata/card/lossy.webp")
	avif := readFile(t, "testdata/mirrored.avif")
	for name, data := range map[string][]byte{
		"png":            buildPNG(12000, 10001),
		"one long row":   buildPNG(100_000_000, 1),
		"jpeg":           overwriteAfterMarker(t, jpeg, "\xff\xc0\x00\x11\x08", 0x40, 0, 0x40, 0),
		"gif":            overwriteAfterMarker(t, gif, "GIF89a", 0, 0x40, 0, 0x40),
		"webp":           overwriteAfterMarker(t, webp, "\x9d\x01\x2a", 0xff, 0x3f, 0xff, 0x3f),
		"avif":           overwriteAfterMarker(t, avif, "ispe", encodeUint32s(0, 20000, 20000)...),
		"avif, one tile": overwriteAfterMarker(t, avif, "ispe", encodeUint32s(0, 8000, 8000)...),
	} {
		_, err := inspectBytes(data)
		require.ErrorIs(t, err, thumbnail.ErrTooLarge, name)
		require.Equal(t, err.Error(), requireFailureReason(t, generator, data))
	}
}

func TestJPEGAboveScanLimitIsRejected(t *testing.T) {
	data := readFile(t, "testdata/card/progressive.jpg")
	end := len(data) - 2
	lastScan := data[bytes.LastIndex(data, []byte("\xff\xda")):end]
	data = slices.Concat(data[:end], bytes.Repeat(lastScan, 5000), data[end:])
	_, err := inspectBytes(data)
	require.ErrorIs(t, err, thumbnail.ErrTooLarge)
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		require.Contains(t, requireFailureReason(t, generator, data), "more than 100 scans")
	})
}

// A truncated file may still produce thumbnails if it lost only unused data, such as later animation frames.
func TestTruncatedFileNeverProducesPartialThumbnail(t *testing.T) {
	checkTruncations := func(t *testing.T, generator *thumbnail.Generator, data []byte, truncationCount int) {
		const signature = 32
		whole := requireThumbnails(t, generator, data)
		failureCount := 0
		for index := range truncationCount {
			part := data[:signature+(len(data)-signature)*(2*index+1)/(2*truncationCount)]
			_, err := inspectBytes(part)
			require.NoError(t, err)
			output, err := generateThumbnails(t, generator, part)
			if imageErr, ok := errors.AsType[*thumbnail.PermanentError](err); ok {
				require.Contains(t, imageErr.Reason, "truncated")
				failureCount++
			} else {
				require.True(t, bytes.Equal(whole[0], output[0]), "truncated to %d of %d bytes", len(part), len(data))
			}
		}
		require.NotZero(t, failureCount)
	}
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		runWithEachFile(t, "card/*.jpg", func(t *testing.T, data []byte) { checkTruncations(t, generator, data, 20) })
	})
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	for _, extension := range []string{"png", "gif", "bmp", "tiff", "webp"} {
		runWithEachFile(
			t, "card/*."+extension, func(t *testing.T, data []byte) { checkTruncations(t, generator, data, 10) },
		)
	}
	runWithEachFile(t, "card/alpha.[ah]*", func(t *testing.T, data []byte) { checkTruncations(t, generator, data, 8) })
}

func TestOtherJPEGDefectsDoNotMaskTruncation(t *testing.T) {
	data := readFile(t, "testdata/card/sampling-1x1.jpg")
	data = data[:len(data)-100]
	tables := bytes.Index(data, []byte("\xff\xc4"))
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		for _, damaged := range [][]byte{
			slices.Concat(data[:tables], []byte("junk"), data[tables:]),
			slices.Concat(data, make([]byte, 4096)),
			slices.Concat(data, []byte("\xff\xd9")),
		} {
			require.Contains(t, requireFailureReason(t, generator, damaged), "truncated")
		}
	})
}

type failingReader struct {
	data           []byte
	remainingReads int
}

var errDisk = errors.New("simulated disk read error")

func (r *failingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.remainingReads--
	if r.remainingReads < 0 {
		return 0, errDisk
	}
	return bytes.NewReader(r.data).ReadAt(buffer, offset)
}

func TestReadErrorsAndCancellationAreRetryable(t *testing.T) {
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	for _, data := range [][]byte{
		encodeJPEG(t, drawTestPattern(9, 9)),
		encodePNG(t, image.NewGray(image.Rect(0, 0, 9, 9))),
		readFile(t, "testdata/grid.avif"),
	} {
		for readCount := range 2 {
			_, err := generator.GenerateThumbnails(
				t.Context(),
				&failingReader{data: data, remainingReads: readCount},
				int64(len(data)),
			)
			require.ErrorIs(t, err, errDisk)
		}
		_, err := thumbnail.InspectImage(&failingReader{data: data}, int64(len(data)))
		require.ErrorIs(t, err, errDisk)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = generator.GenerateThumbnails(ctx, bytes.NewReader(data), int64(len(data)))
		require.ErrorIs(t, err, context.Canceled)
	}
}
