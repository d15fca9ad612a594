package colorspace

import (
	"math"

	"aftersave/internal/images/thumbnail/resample"
)

// Correction converts YCbCr 4:2:0 planes to sRGB without upsampling them. Each luma sample is mapped through grayCurve.
// Each 2x2 block is looked up once in blockTable, for its new chroma and its luma offset from that curve.
type Correction struct {
	grayCurve  [256]int32
	blockTable *lookupTable3D
}

// newCorrection returns nil if space is equivalent to sRGB.
func newCorrection(space Space) *Correction {
	convert := space.buildSRGBConversion()
	if isIdentityConversion(convert) {
		return nil
	}
	var grays [257]float64
	for y := range grays {
		grays[y] = convert(vector3{float64(y), 128, 128})[0]
	}
	// With 33 nodes per axis the spacing is 8, so chroma 128 is a grid node and gray stays neutral.
	c := &Correction{blockTable: newLookupTable3D(33, 256, func(samples vector3) vector3 {
		out := convert(samples)
		out[0] -= grays[int(samples[0])]
		return out
	})}
	for y := range c.grayCurve {
		c.grayCurve[y] = int32(math.Round(grays[y] * (1 << valueBits)))
	}
	return c
}

// buildSRGBConversion returns the function that converts YCbCr samples in s to JPEG's YCbCr samples in sRGB.
func (s Space) buildSRGBConversion() func(vector3) vector3 {
	profile := newProfileTransform(s.ICC, s.Model.CountChannels())
	if profile == nil {
		profile = s.CodePoints.newTransform()
	}
	if profile == nil {
		profile = s.Calibration.newTransform()
	}
	return func(samples vector3) vector3 {
		rgb := s.convertToRGB(samples)
		if profile == nil {
			return convertToJPEGSamples(rgb)
		}
		// Most grid nodes are outside the RGB gamut. Adding the clamped excess to the result keeps the table continuous
		// at the gamut boundary.
		var clamped [4]float64
		for i, value := range rgb {
			clamped[i] = min(max(value, 0), 1)
		}
		for i, value := range profile(clamped) {
			rgb[i] += value - clamped[i]
		}
		return convertToJPEGSamples(rgb)
	}
}

// isIdentityConversion reports whether convert changes no sampled color by more than 1.5 levels. This detects the many
// ICC profiles that are equivalent to sRGB.
func isIdentityConversion(convert func(vector3) vector3) bool {
	const steps, tolerance = 6, 1.5
	for i := range steps * steps * steps {
		gridPoint := vector3{float64(i / steps / steps), float64(i / steps % steps), float64(i % steps)}
		in := convertToJPEGSamples(gridPoint.scaleChannels(1.0 / (steps - 1)))
		for k, value := range convert(in) {
			if math.Abs(value-in[k]) > tolerance {
				return false
			}
		}
	}
	return true
}

func (v vector3) scaleChannels(factor float64) vector3 {
	return vector3{v[0] * factor, v[1] * factor, v[2] * factor}
}

// ConvertRow converts, in place, the chroma row with index row and its two luma rows. The caller must have called
// PadEdges on the luma plane.
func (c *Correction) ConvertRow(planes [3]resample.Plane, row int) {
	luma := planes[0]
	cb := planes[1].GetRow(row)
	cr := planes[2].GetRow(row)
	upper := luma.Pix[2*row*luma.Stride:]
	lower := luma.Pix[(2*row+1)*luma.Stride:]
	for x := range cb {
		u := upper[2*x : 2*x+2 : 2*x+2]
		l := lower[2*x : 2*x+2 : 2*x+2]
		mean := (int(u[0]) + int(u[1]) + int(l[0]) + int(l[1]) + 2) / 4
		shift, blue, red := c.blockTable.interpolateColor(byte(mean), cb[x], cr[x])
		cb[x] = roundToSample(blue)
		cr[x] = roundToSample(red)
		u[0] = roundToSample(c.grayCurve[u[0]] + shift)
		u[1] = roundToSample(c.grayCurve[u[1]] + shift)
		l[0] = roundToSample(c.grayCurve[l[0]] + shift)
		l[1] = roundToSample(c.grayCurve[l[1]] + shift)
	}
}
