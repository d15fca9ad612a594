package decode

import (
	"image"
	"image/color"

	"github.com/disintegration/imaging"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

// Picture holds opaque pixels in the decoder's layout: one plane per channel, or one plane with interleaved channels.
// Channels beyond those of Space.Model are ignored.
type Picture struct {
	Planes []resample.Plane
	Space  colorspace.Space
}

// convertImage wraps img as a Picture, and copies the pixels only if package resample cannot read their layout. It
// replaces space.Model with the model of img.
func convertImage(img image.Image, space colorspace.Space) Picture {
	size := img.Bounds().Size()
	wrapSamples := func(model colorspace.Model, pix []byte, stride, channels int) Picture {
		space.Model = model
		plane := resample.NewPlane(size.X, size.Y, 1, 1, channels).WithSamples(pix, stride)
		return Picture{Planes: []resample.Plane{plane}, Space: space}
	}
	switch img := img.(type) {
	case *image.Gray:
		return wrapSamples(colorspace.Gray, img.Pix, img.Stride, 1)
	case *image.Gray16:
		// Samples are big-endian, so channel 0 is the high byte.
		return wrapSamples(colorspace.Gray, img.Pix, img.Stride, 2)
	case *image.CMYK:
		return wrapSamples(colorspace.CMYK, img.Pix, img.Stride, 4)
	case *image.YCbCr:
		picture := wrapSamples(colorspace.YCbCr, img.Y, img.YStride, 1)
		stepX, stepY := getChromaSteps(img.SubsampleRatio)
		chroma := resample.NewPlane(size.X, size.Y, stepX, stepY, 1)
		cb := chroma.WithSamples(img.Cb, img.CStride)
		cr := chroma.WithSamples(img.Cr, img.CStride)
		picture.Planes = append(picture.Planes, cb, cr)
		return picture
	case *image.NYCbCrA:
		picture := convertImage(&img.YCbCr, space)
		picture.flattenAlpha(picture.Planes[0].WithSamples(img.A, img.AStride), 0, false)
		return picture
	case *image.RGBA:
		picture := wrapSamples(colorspace.RGB, img.Pix, img.Stride, 4)
		picture.flattenAlpha(picture.Planes[0], 3, true)
		return picture
	case *image.NRGBA:
		picture := wrapSamples(colorspace.RGB, img.Pix, img.Stride, 4)
		picture.flattenAlpha(picture.Planes[0], 3, false)
		return picture
	case *image.RGBA64:
		return convertImage(&image.RGBA{Pix: extractHighBytes(img.Pix), Stride: img.Stride / 2, Rect: img.Rect}, space)
	case *image.NRGBA64:
		return convertImage(&image.NRGBA{Pix: extractHighBytes(img.Pix), Stride: img.Stride / 2, Rect: img.Rect}, space)
	case *image.Paletted:
		// An out-of-range palette index would panic in a goroutine of imaging.Clone, where it cannot be recovered.
		for len(img.Palette) < 256 {
			img.Palette = append(img.Palette, color.Black)
		}
	}
	return convertImage(imaging.Clone(img), space)
}

// extractHighBytes converts big-endian 16-bit samples to 8 bits, in place.
func extractHighBytes(pix []byte) []byte {
	for i := range len(pix) / 2 {
		pix[i] = pix[2*i]
	}
	return pix[:len(pix)/2]
}

// getBytesPerPixel returns the memory per pixel of a decoded image in model, including any copy by convertImage.
func getBytesPerPixel(model color.Model) int {
	if _, paletted := model.(color.Palette); paletted {
		return 1 + 4
	}
	switch model {
	case color.GrayModel:
		return 1
	case color.Gray16Model:
		return 2
	case color.RGBA64Model, color.NRGBA64Model:
		return 8
	}
	return 4
}

func getChromaSteps(ratio image.YCbCrSubsampleRatio) (x, y int) {
	switch ratio {
	case image.YCbCrSubsampleRatio422:
		return 2, 1
	case image.YCbCrSubsampleRatio420:
		return 2, 2
	case image.YCbCrSubsampleRatio440:
		return 1, 2
	case image.YCbCrSubsampleRatio411:
		return 4, 1
	case image.YCbCrSubsampleRatio410:
		return 4, 2
	default:
		return 1, 1
	}
}

// allocateWithSize returns an uninitialized picture of width by height pixels, with the layout and color space of p.
func (p Picture) allocateWithSize(width, height int, reservation *limiter.Reservation) Picture {
	blank := Picture{Space: p.Space}
	for _, plane := range p.Planes {
		layout := resample.NewPlane(width, height, plane.StepX, plane.StepY, plane.Channels)
		blank.Planes = append(blank.Planes, layout.AllocateSamples(reservation.AllocateBytes))
	}
	return blank
}

// cropRegion returns the pixels of p in region. The result aliases the samples of p.
func (p Picture) cropRegion(region image.Rectangle) Picture {
	cropped := Picture{Space: p.Space}
	for _, plane := range p.Planes {
		cropped.Planes = append(cropped.Planes, plane.CropRegion(region.Min.X, region.Min.Y, region.Dx(), region.Dy()))
	}
	return cropped
}

// copyTile fills p from the top-left region of tile, which must have the same layout and be at least as large.
func (p Picture) copyTile(tile Picture) error {
	if len(tile.Planes) != len(p.Planes) {
		return errInconsistentTiles
	}
	for i, to := range p.Planes {
		from := tile.Planes[i]
		hasSameLayout := from.Channels == to.Channels && from.StepX == to.StepX && from.StepY == to.StepY
		if !hasSameLayout || from.Width < to.Width || from.Height < to.Height {
			return errInconsistentTiles
		}
		for y := range to.Height {
			copy(to.GetRow(y), from.GetRow(y))
		}
	}
	return nil
}

// assembleTiles decodes a picture that is stored as tiles of tileSize in row-major order. It calls decodeTile
// concurrently if cores are idle.
func assembleTiles(
	reservation *limiter.Reservation, size, tileSize image.Point, decodeTile func(index int) (Picture, error),
) (Picture, error) {
	first, err := decodeTile(0)
	if err != nil {
		return Picture{}, err
	}
	whole := image.Rectangle{Max: size}
	if first.Planes[0].Width >= size.X && first.Planes[0].Height >= size.Y {
		return first.cropRegion(whole), nil
	}
	columns := divideRoundingUp(size.X, tileSize.X)
	rows := divideRoundingUp(size.Y, tileSize.Y)
	for _, plane := range first.Planes {
		if columns > 1 && tileSize.X%plane.StepX != 0 || rows > 1 && tileSize.Y%plane.StepY != 0 {
			return Picture{}, errInconsistentTiles
		}
	}
	picture := first.allocateWithSize(size.X, size.Y, reservation)
	return picture, reservation.RunTasks(columns*rows, func(index int) (err error) {
		tile := first
		if index > 0 {
			tile, err = decodeTile(index)
			if err != nil {
				return err
			}
		}
		origin := image.Pt(index%columns*tileSize.X, index/columns*tileSize.Y)
		bounds := image.Rectangle{Min: origin, Max: origin.Add(tileSize)}.Intersect(whole)
		return picture.cropRegion(bounds).copyTile(tile)
	})
}

func divideRoundingUp(dividend, divisor int) int {
	return (dividend + divisor - 1) / divisor
}
