package thumbnail_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
)

func addSeedCorpus(f *testing.F) {
	patterns := []string{"testdata/card/*", "testdata/cmyk*", "testdata/*.avif", "testdata/unsupported/*"}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(pattern)
		require.NoError(f, err)
		for _, path := range paths {
			f.Add(readFile(f, path))
		}
	}
	tagged := insertJPEGSegment(
		readFile(f, "testdata/card/restarts.jpg"), 0xe2, "ICC_PROFILE\x00\x01\x01",
		string(buildMatrixProfile(getSRGBPrimaries())),
	)
	f.Add(insertJPEGSegment(tagged, 0xe1, "Exif\x00\x00", string(buildOrientationEXIF(6))))
}

func FuzzInspect(f *testing.F) {
	addSeedCorpus(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		info, err := inspectBytes(data)
		if err != nil {
			require.True(t, errors.Is(err, thumbnail.ErrUnsupported) || errors.Is(err, thumbnail.ErrTooLarge), err)
			return
		}
		require.NotEqual(t, "image/", info.MIMEType)
		require.LessOrEqual(t, info.Width*info.Height, 120_000_000)
	})
}

func FuzzGenerateThumbnails(f *testing.F) {
	addSeedCorpus(f)
	generators := []*thumbnail.Generator{newSmallSizeGenerator(false), newSmallSizeGenerator(true)}
	f.Fuzz(func(t *testing.T, data []byte) {
		// Skip formats that use a child process, and large images: both would reduce the fuzzing throughput.
		info, _ := inspectBytes(data)
		if info.MIMEType == "image/avif" || info.MIMEType == "image/heic" || info.Width*info.Height > 1<<18 {
			return
		}
		for _, generator := range generators {
			output, err := generateThumbnails(t, generator, data)
			if err == nil {
				decodeJPEG(t, output[0])
				continue
			}
			var imageErr *thumbnail.PermanentError
			require.ErrorAs(t, err, &imageErr)
			require.NotContains(t, imageErr.Reason, "runtime error")
		}
	})
}
