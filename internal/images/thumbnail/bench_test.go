package thumbnail_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

// readCPUTime returns the user and system CPU time of this process, including C code, and of its exited children.
func readCPUTime() (total time.Duration) {
	for _, target := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(target, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// reportTimePerImage benchmarks work, which processes imageCount images, and reports wall and CPU time per image.
func reportTimePerImage(b *testing.B, imageCount int, work func()) {
	work() // This warm-up call compiles the decoders and builds the color tables.
	before := readCPUTime()
	for b.Loop() {
		work()
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*imageCount), "ms/image")
	b.ReportMetric((readCPUTime()-before).Seconds()*1000/float64(b.N*imageCount), "cpu-ms/image")
}

func loadCameraPhotos(b *testing.B) (paths []string, photos [][]byte) {
	all, err := filepath.Glob(filepath.Join(testenv.GetSamplePath(b, "images/photos"), "*"))
	require.NoError(b, err)
	for _, path := range all {
		data := readFile(b, path)
		if len(data) > 1<<20 {
			paths = append(paths, path)
			photos = append(photos, data)
		}
	}
	return paths, photos
}

// generateSizesWithVips runs the vips command once for each thumbnail size.
func generateSizesWithVips(b *testing.B, path string) {
	for _, side := range testenv.BuildDefaults[thumbnail.Options]().Sizes {
		output := filepath.Join(b.TempDir(), "out.jpg[Q=82,strip]")
		runVips(b, "thumbnail", path, output, strconv.Itoa(side), "--size=down", "--export-profile=srgb")
	}
}

func runVips(b testing.TB, args ...string) {
	if _, err := exec.LookPath("vips"); err != nil {
		testenv.Skip(b, "vips is not installed")
	}
	output, err := exec.Command("vips", args...).CombinedOutput()
	require.NoError(b, err, "%s", output)
}

func BenchmarkCameraPhotos(b *testing.B) {
	paths, photos := loadCameraPhotos(b)
	runWithEachCodec(b, func(b *testing.B, generator *thumbnail.Generator) {
		b.Run("sequential", func(b *testing.B) {
			reportTimePerImage(b, len(photos), func() {
				for _, photo := range photos {
					requireThumbnails(b, generator, photo)
				}
			})
		})
		b.Run("concurrent", func(b *testing.B) {
			reportTimePerImage(b, len(photos), func() {
				var all errgroup.Group
				for _, photo := range photos {
					all.Go(func() error {
						_, err := generator.GenerateThumbnails(b.Context(), bytes.NewReader(photo), int64(len(photo)))
						return err
					})
				}
				require.NoError(b, all.Wait())
			})
		})
	})
	b.Run("vips", func(b *testing.B) {
		reportTimePerImage(b, len(paths), func() {
			for _, path := range paths {
				generateSizesWithVips(b, path)
			}
		})
	})
}

func BenchmarkFormats(b *testing.B) {
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	const photo = "photos/book-on-carpet-12mp.jpg"
	for _, kind := range []struct{ name, sample, savedAs string }{
		// This case measures the overhead of starting vips four times.
		{"PNG of 1 pixel", "forms/pngsuite-s01n3p01.png", ""},
		{"JPEG 1 MP", "photos/camera-box-1mp.jpg", ""},
		{"progressive JPEG 1 MP", "photos/fox-1mp-progressive.jpg", ""},
		{"progressive JPEG 12 MP", photo, "a.jpg[Q=90,interlace]"},
		{"Display P3 JPEG 12 MP", photo, "a.jpg[Q=90,profile=p3]"},
		{"CMYK JPEG 1 MP", "forms/jpeg-cmyk-icc-pizza.jpg", ""},
		{"PNG 12 MP", photo, "a.png[compression=3,filter=all]"},
		{"WebP 12 MP", photo, "a.webp[Q=85,effort=1]"},
		{"HEIC 12 MP", "forms/heic-rot6.heic", ""},
		{"AVIF 1 MP", "forms/avif-8bit-420-fox.avif", ""},
	} {
		b.Run(kind.name, func(b *testing.B) {
			path := testenv.GetSamplePath(b, "images/"+kind.sample)
			if kind.savedAs != "" {
				dir := b.TempDir()
				runVips(b, "copy", path, filepath.Join(dir, kind.savedAs))
				saved, err := os.ReadDir(dir)
				require.NoError(b, err)
				path = filepath.Join(dir, saved[0].Name())
			}
			data := readFile(b, path)
			b.Run("aftersave", func(b *testing.B) {
				reportTimePerImage(b, 1, func() { requireThumbnails(b, generator, data) })
			})
			b.Run("vips", func(b *testing.B) { reportTimePerImage(b, 1, func() { generateSizesWithVips(b, path) }) })
		})
	}
}
