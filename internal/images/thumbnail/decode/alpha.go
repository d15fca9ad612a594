package decode

import (
	"image"

	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

// flattenAlpha composites p over white, in place. The opacity is the channel with index channel in alpha, a
// full-resolution plane. Compositing before downscaling keeps the color of transparent pixels out of the edges.
func (p Picture) flattenAlpha(alpha resample.Plane, channel int, premultiplied bool) {
	for index, plane := range p.Planes {
		white := int(p.Space.GetWhiteSample(index))
		colors := min(plane.Channels, p.Space.Model.CountChannels())
		for y := range plane.Height {
			row := plane.GetRow(y)
			upper := alpha.GetRow(y * plane.StepY)[channel:]
			lower := alpha.GetRow(min((y+1)*plane.StepY, alpha.Height) - 1)[channel:]
			if isOpaque(upper, alpha.Channels) && (plane.StepY == 1 || isOpaque(lower, alpha.Channels)) {
				continue
			}
			for x := range plane.Width {
				left := x * plane.StepX * alpha.Channels
				right := (min((x+1)*plane.StepX, alpha.Width) - 1) * alpha.Channels
				opacity := (int(upper[left]) + int(upper[right]) + int(lower[left]) + int(lower[right]) + 2) / 4
				if opacity == 255 {
					continue
				}
				pixel := row[x*plane.Channels:][:colors]
				for c, sample := range pixel {
					if !premultiplied {
						pixel[c] = byte((int(sample)*opacity + white*(255-opacity) + 127) / 255)
					} else if white != 128 { // White is neutral in a chroma channel, so that channel is unchanged.
						pixel[c] = byte(min(int(sample)+255-opacity, 255))
					}
				}
			}
		}
	}
}

func isOpaque(alphas []byte, step int) bool {
	all := byte(255)
	for i := 0; i < len(alphas); i += step {
		all &= alphas[i]
	}
	return all == 255
}

// placeOnCanvas copies the first frame of an animation to origin on a white canvas of that size. It returns p itself if
// the frame covers the canvas.
func (p Picture) placeOnCanvas(origin, size image.Point, reservation *limiter.Reservation) (Picture, error) {
	canvas := image.Rectangle{Max: size}
	frame := image.Rect(0, 0, p.Planes[0].Width, p.Planes[0].Height).Add(origin)
	if frame == canvas {
		return p, nil
	}
	if !frame.In(canvas) {
		return Picture{}, errFrameOutOfBounds
	}
	whole := p.allocateWithSize(size.X, size.Y, reservation)
	for channel, plane := range whole.Planes {
		plane.FillSamples(p.Space.GetWhiteSample(channel))
	}
	return whole, whole.cropRegion(frame).copyTile(p)
}
