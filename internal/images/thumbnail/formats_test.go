package thumbnail_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"slices"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
)

const patternWidth, patternHeight = 66, 38

func requireTestPattern(t *testing.T, generator *thumbnail.Generator, data []byte) {
	info, err := inspectBytes(data)
	require.NoError(t, err)
	require.Equal(t, image.Pt(patternWidth, patternHeight), image.Pt(info.Width, info.Height))
	for _, output := range requireThumbnails(t, generator, data) {
		requireQuadrantColors(t, output, getQuadrantColors(), 5)
	}
}

func TestEveryFormatDecodesToTestPattern(t *testing.T) {
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		runWithEachFile(t, "card/*.jpg", func(t *testing.T, data []byte) { requireTestPattern(t, generator, data) })
	})
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	for _, extension := range []string{"png", "gif", "bmp", "tiff", "webp", "avif", "heic"} {
		runWithEachFile(t, "card/*."+extension, func(t *testing.T, data []byte) {
			requireTestPattern(t, generator, data)
			info, _ := inspectBytes(data)
			require.Equal(t, "image/"+extension, info.MIMEType)
		})
	}
	requireQuadrantColors(
		t,
		requireThumbnails(t, generator, readFile(t, "testdata/grid.avif"))[0],
		getQuadrantColors(),
		5,
	)
}

func TestTurboOnlyJPEGErrorNamesLibjpegTurbo(t *testing.T) {
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		runWithEachFile(t, "turbo/*", func(t *testing.T, data []byte) {
			if generator.GetCodec().IsFallback {
				require.Contains(t, requireFailureReason(t, generator, data), "needs libjpeg-turbo")
			} else {
				requireTestPattern(t, generator, data)
			}
		})
	})
}

// getOrientedQuadrantColors returns the test pattern's quadrant colors after an EXIF orientation is applied.
func getOrientedQuadrantColors(orientation int) (oriented [4]color.NRGBA) {
	transforms := []func(image.Image) *image.NRGBA{
		imaging.Clone, imaging.FlipH, imaging.Rotate180, imaging.FlipV,
		imaging.Transpose, imaging.Rotate270, imaging.Transverse, imaging.Rotate90,
	}
	for i := range oriented {
		oriented[i] = transforms[orientation-1](drawTestPattern(2, 2)).NRGBAAt(i%2, i/2)
	}
	return oriented
}

func TestEveryOrientationIsAppliedInEveryFormat(t *testing.T) {
	generator := thumbnail.New(testenv.BuildDefaults[thumbnail.Options]())
	// Each entry has the irot value, in steps of 90 degrees counterclockwise, and the imir value: 0 for a vertical
	// flip, 1 for a horizontal flip, or -1 for none.
	heif := [][2]int{{0, -1}, {0, 1}, {2, -1}, {0, 0}, {1, 0}, {3, -1}, {1, 1}, {1, -1}}
	for orientation := 1; orientation <= 8; orientation++ {
		avif := overwriteAfterMarker(t, readFile(t, "testdata/mirrored.avif"), "irot", byte(heif[orientation-1][0]))
		mirror := heif[orientation-1][1]
		if mirror >= 0 {
			avif = overwriteAfterMarker(t, avif, "imir", byte(mirror))
		} else {
			avif = bytes.Replace(avif, []byte("imir"), []byte("free"), 1)
		}
		exif := buildOrientationEXIF(orientation)
		jpeg := readFile(t, "testdata/card/sampling-2x1.jpg")
		for name, data := range map[string][]byte{
			"jpeg": insertJPEGSegment(jpeg, 0xe1, "Exif\x00\x00", string(exif)),
			"png":  insertPNGChunk(readFile(t, "testdata/card/alpha.png"), "eXIf", exif),
			"webp": appendWebPChunk(readFile(t, "testdata/card/alpha-lossy.webp"), "EXIF", exif),
			"tiff": setTIFFOrientation(t, readFile(t, "testdata/card/lzw.tiff"), orientation),
			"avif": avif,
		} {
			t.Run(fmt.Sprint(name, orientation), func(t *testing.T) {
				size := image.Pt(patternWidth, patternHeight)
				if orientation > 4 {
					size = image.Pt(patternHeight, patternWidth)
				}
				info, err := inspectBytes(data)
				require.NoError(t, err)
				require.Equal(t, size, image.Pt(info.Width, info.Height))
				for _, output := range requireThumbnails(t, generator, data) {
					require.Equal(t, size, decodeJPEG(t, output).Bounds().Size())
					requireQuadrantColors(t, output, getOrientedQuadrantColors(orientation), 5)
				}
			})
		}
	}
}

func TestRecoverableJPEGDefectsDoNotChangeOutput(t *testing.T) {
	valid := encodeJPEG(t, drawTestPattern(patternWidth, patternHeight))
	end := len(valid) - 2
	tables := bytes.Index(valid, []byte("\xff\xc4"))
	scan := bytes.Index(valid, []byte("\xff\xda"))
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		for name, data := range map[string][]byte{
			"second file after EOI":   slices.Concat(valid, encodeJPEG(t, drawTestPattern(8, 8))),
			"extra bytes in header":   slices.Concat(valid[:tables], []byte("junk"), valid[tables:]),
			"extra bytes before EOI":  slices.Concat(valid[:end], bytes.Repeat([]byte("junk"), 9), valid[end:]),
			"no EOI marker":           valid[:end],
			"no Huffman tables":       slices.Concat(valid[:tables], valid[scan:]),
			"zero spectral selection": overwriteAfterMarker(t, valid, string(valid[scan:scan+11]), 0, 0, 0),
			"unknown JFIF version":    insertJPEGSegment(valid, 0xe0, "JFIF\x00\x07\x07\x00\x00\x01\x00\x01\x00\x00"),
			"corrupt EXIF":            insertJPEGSegment(valid, 0xe1, "Exif\x00\x00MM\x00*\xff\xff\xff\xff"),
			"corrupt ICC profile": insertJPEGSegment(
				valid, 0xe2, "ICC_PROFILE\x00\x01\x01", string(bytes.Repeat([]byte{0xfe}, 200)),
			),
		} {
			t.Run(name, func(t *testing.T) {
				require.Equal(t, requireThumbnails(t, generator, valid), requireThumbnails(t, generator, data))
			})
		}
	})
}

func TestGrayscaleDecodesAt8And16Bits(t *testing.T) {
	gray := image.NewGray(image.Rect(0, 0, 20, 20))
	gray16 := image.NewGray16(image.Rect(0, 0, 20, 20))
	for i := range gray.Pix {
		gray.Pix[i] = 90
		gray16.Pix[2*i] = 90
		gray16.Pix[2*i+1] = 200
	}
	expected := color.NRGBA{90, 90, 90, 255}
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		for _, data := range [][]byte{encodeJPEG(t, gray), encodePNG(t, gray), encodePNG(t, gray16)} {
			requireQuadrantColors(
				t, requireThumbnails(t, generator, data)[0], [4]color.NRGBA{expected, expected, expected, expected}, 1,
			)
		}
	})
}

func TestPartialFirstFrameKeepsItsCanvasOffset(t *testing.T) {
	green := getQuadrantColors()[1]
	white := getQuadrantColors()[3]
	var data bytes.Buffer
	require.NoError(t, gif.EncodeAll(&data, &gif.GIF{
		Image:  []*image.Paletted{image.NewPaletted(image.Rect(32, 0, 64, 32), color.Palette{green})},
		Delay:  []int{0},
		Config: image.Config{Width: 64, Height: 64},
	}))
	output := requireThumbnails(t, thumbnail.New(testenv.BuildDefaults[thumbnail.Options]()), data.Bytes())
	requireQuadrantColors(t, output[0], [4]color.NRGBA{white, green, white, white}, 3)
}

func TestThumbnailsContainNoMetadata(t *testing.T) {
	data := insertJPEGSegment(
		encodeJPEG(t, drawTestPattern(40, 40)), 0xe1, "Exif\x00\x00", string(buildOrientationEXIF(1)),
		"private position",
	)
	data = insertJPEGSegment(data, 0xfe, "private comment")
	runWithEachCodec(t, func(t *testing.T, generator *thumbnail.Generator) {
		for _, output := range requireThumbnails(t, generator, data) {
			require.NotContains(t, string(output), "private")
			require.NotContains(t, string(output), "Exif")
		}
	})
}
