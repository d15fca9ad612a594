package colorspace

import "aftersave/internal/images/thumbnail/resample"

const cmykGridSize = 17

// CMYKConverter converts CMYK to sRGB. It has one CMY lookup table for each grid value of the K channel.
type CMYKConverter [cmykGridSize]*lookupTable3D

func newCMYKConverter(space Space) *CMYKConverter {
	convert := newProfileTransform(space.ICC, 4)
	if convert == nil {
		convert = approximateCoatedCMYK
	}
	var converter CMYKConverter
	for step := range converter {
		converter[step] = newLookupTable3D(cmykGridSize, 255, func(samples vector3) vector3 {
			ink := [4]float64{samples[0] / 255, samples[1] / 255, samples[2] / 255, float64(step) / (cmykGridSize - 1)}
			if space.Model == InvertedCMYK {
				ink = [4]float64{1 - ink[0], 1 - ink[1], 1 - ink[2], 1 - ink[3]}
			}
			return convert(ink).scaleChannels(255)
		})
	}
	return &converter
}

// ConvertRow converts the row with index row in place, and stores red, green and blue in planes 0 to 2.
func (converter *CMYKConverter) ConvertRow(planes []resample.Plane, row int) {
	c := planes[0].GetRow(row)
	m := planes[1].GetRow(row)
	y := planes[2].GetRow(row)
	for x, k := range planes[3].GetRow(row) {
		black := converter[0].cells[k]
		r0, g0, b0 := converter[black.index].interpolateColor(c[x], m[x], y[x])
		r1, g1, b1 := converter[black.index+1].interpolateColor(c[x], m[x], y[x])
		c[x] = roundToSample(r0 + (r1-r0)*black.fraction>>8)
		m[x] = roundToSample(g0 + (g1-g0)*black.fraction>>8)
		y[x] = roundToSample(b0 + (b1-b0)*black.fraction>>8)
	}
}
