package thumbnail

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"

	"aftersave/internal/images/thumbnail/decode"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/images/thumbnail/turbo"
)

// frame is a thumbnail before encoding: its Y, Cb and Cr planes, with 4:2:0 subsampling.
type frame [3]resample.Plane

func newFrame(size image.Point, reservation *limiter.Reservation) frame {
	luma := resample.NewPlane(size.X, size.Y, 1, 1, 1)
	chroma := resample.NewPlane(size.X, size.Y, 2, 2, 1)
	allocate := reservation.AllocateBytes
	return frame{luma.AllocateSamples(allocate), chroma.AllocateSamples(allocate), chroma.AllocateSamples(allocate)}
}

// computeThumbnailSize returns the oriented size of a thumbnail whose longest dimension is at most side. It uses the
// size in header, because the size after DCT scaling is already rounded.
func computeThumbnailSize(header decode.Header, side int) image.Point {
	width, height := header.Orientation.TransformSize(header.Width, header.Height)
	longest := max(width, height, side)
	scaleLength := func(length int) int { return max((2*length*side+longest)/(2*longest), 1) }
	return image.Pt(scaleLength(width), scaleLength(height))
}

func (m *Generator) getDecodeSettings() decode.Settings {
	return decode.Settings{Turbo: m.turbo, Libheif: m.libheif, TargetSide: m.options.Sizes[0]}
}

// estimateMemory returns the memory usage of renderThumbnails, including decoding.
func (m *Generator) estimateMemory(header decode.Header) limiter.MemoryEstimate {
	const bytesPerPixel = 5 // This covers a frame and the encoder's output buffer.
	estimate := header.EstimateMemory(m.getDecodeSettings())
	for _, side := range m.options.Sizes {
		size := computeThumbnailSize(header, side)
		estimate.Arena += bytesPerPixel * size.X * size.Y
	}
	estimate.Arena += resample.ComputeScratchSize(4*header.Width, m.options.Sizes[0])
	return estimate
}

// renderThumbnails decodes the image once, and resizes each thumbnail from the next larger one.
func (m *Generator) renderThumbnails(
	header decode.Header,
	reservation *limiter.Reservation,
) (thumbnails Set, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decoder failed: %v", cause)
		}
	}()
	picture, err := header.DecodePixels(m.getDecodeSettings(), reservation)
	if err != nil {
		return thumbnails, err
	}
	largeSize := computeThumbnailSize(header, m.options.Sizes[0])
	large, err := m.downscalePicture(picture, header.Orientation, largeSize, reservation)
	if err != nil {
		return thumbnails, err
	}
	// Encoding the largest thumbnail takes about as long as resizing and encoding the others, so use two tasks.
	err = reservation.RunTasks(2, func(task int) (err error) {
		if task == 0 {
			thumbnails[0], err = m.encodeFrame(large, reservation)
			return err
		}
		return m.renderSmallerSizes(header, large, &thumbnails, reservation)
	})
	return thumbnails, err
}

// renderSmallerSizes sets every element of thumbnails except the first, whose frame is large.
func (m *Generator) renderSmallerSizes(
	header decode.Header, large frame, thumbnails *Set, reservation *limiter.Reservation,
) error {
	previous := large
	for i := 1; i < len(thumbnails); i++ {
		next := newFrame(computeThumbnailSize(header, m.options.Sizes[i]), reservation)
		for channel := range next {
			err := m.lanczosFilter.ResizePlane(reservation, previous[channel], resample.Orientation{}, next[channel])
			if err != nil {
				return err
			}
		}
		encoded, err := m.encodeFrame(next, reservation)
		if err != nil {
			return err
		}
		thumbnails[i] = encoded
		previous = next
	}
	return nil
}

func (m *Generator) encodeFrame(f frame, reservation *limiter.Reservation) ([]byte, error) {
	width := f[0].Width
	height := f[0].Height
	if m.turbo != nil {
		f[0].PadEdges()
		scratch := reservation.AllocateBytes(turbo.ComputeEncodeBufferSize(width, height))
		return m.turbo.EncodePlanes(f, m.options.Quality, scratch)
	}
	img := &image.YCbCr{
		Y:              f[0].Pix,
		Cb:             f[1].Pix,
		Cr:             f[2].Pix,
		YStride:        f[0].Stride,
		CStride:        f[1].Stride,
		SubsampleRatio: image.YCbCrSubsampleRatio420,
		Rect:           image.Rect(0, 0, width, height),
	}
	var encoded bytes.Buffer
	err := jpeg.Encode(&encoded, img, &jpeg.Options{Quality: m.options.Quality})
	return encoded.Bytes(), err
}
