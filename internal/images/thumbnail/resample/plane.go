// Package resample resizes, flips and transposes planes of 8-bit samples.
package resample

import "math"

// Plane is a grid of samples, with one or more channels interleaved.
type Plane struct {
	Pix           []byte
	Stride        int
	Width, Height int
	Channels      int
	// StepX and StepY are the number of image pixels per sample, such as 2 for 4:2:0 chroma.
	StepX, StepY int
	// SpanX and SpanY are the image size in samples. They are fractional when the last sample extends past the image
	// edge; rounding them would shift the output by a fraction of a pixel.
	SpanX, SpanY float64
}

// NewPlane returns the geometry of a plane for an image of width by height pixels. The caller sets Pix and Stride with
// WithSamples or AllocateSamples.
func NewPlane(width, height, stepX, stepY, channels int) Plane {
	spanX := float64(width) / float64(stepX)
	spanY := float64(height) / float64(stepY)
	return Plane{
		Width: int(math.Ceil(spanX)), Height: int(math.Ceil(spanY)), Channels: channels,
		StepX: stepX, StepY: stepY, SpanX: spanX, SpanY: spanY,
	}
}

// WithSamples returns a copy of p that uses pix and stride.
func (p Plane) WithSamples(pix []byte, stride int) Plane {
	p.Pix = pix
	p.Stride = stride
	return p
}

// AllocateSamples returns a copy of p with a buffer from allocate, including the column and row for PadEdges.
func (p Plane) AllocateSamples(allocate func(int) []byte) Plane {
	stride := (p.Width + maxRowPadding) * p.Channels
	return p.WithSamples(allocate(stride*(p.Height+1)), stride)
}

// maxRowPadding is the number of samples that 4:1:1, the widest JPEG subsampling, can add to a row.
const maxRowPadding = 3

// PadEdges duplicates the last column and row of a single-channel plane from AllocateSamples. A JPEG encoder reads the
// padding when the width or height is odd.
func (p Plane) PadEdges() {
	for y := range p.Height {
		row := p.Pix[y*p.Stride:]
		row[p.Width] = row[p.Width-1]
	}
	copy(p.Pix[p.Height*p.Stride:], p.Pix[(p.Height-1)*p.Stride:][:p.Width+1])
}

// GetRow returns the samples of row y, without padding.
func (p Plane) GetRow(y int) []byte {
	return p.Pix[y*p.Stride:][:p.Width*p.Channels]
}

// FillSamples sets every sample to value.
func (p Plane) FillSamples(value byte) {
	first := p.GetRow(0)
	for x := range first {
		first[x] = value
	}
	for y := 1; y < p.Height; y++ {
		copy(p.GetRow(y), first)
	}
}

// CropRegion returns the region at (x, y) of width by height image pixels. The result aliases p.Pix.
func (p Plane) CropRegion(x, y, width, height int) Plane {
	offset := y/p.StepY*p.Stride + x/p.StepX*p.Channels
	return NewPlane(width, height, p.StepX, p.StepY, p.Channels).WithSamples(p.Pix[offset:], p.Stride)
}
