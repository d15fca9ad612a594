package colorspace

import (
	"math"

	"github.com/kovidgoyal/imaging/prism/meta/icc"
)

// Chromaticities holds the CIE x and y of the white point, then of red, green and blue.
// PNG's cHRM chunk has the same order. The zero value denotes the chromaticities of sRGB.
type Chromaticities [8]float64

func getSRGBChromaticities() Chromaticities {
	return Chromaticities{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06}
}

// buildMatrixToSRGB returns the matrix from linear RGB with these chromaticities to linear sRGB.
// ok is false if the chromaticities describe no color space.
func (c Chromaticities) buildMatrixToSRGB() (matrix icc.Matrix3, ok bool) {
	if c == (Chromaticities{}) {
		c = getSRGBChromaticities()
	}
	toCones, ok := c.buildMatrixToCones()
	if !ok {
		return matrix, false
	}
	sRGBToCones, _ := getSRGBChromaticities().buildMatrixToCones()
	conesToSRGB, _ := sRGBToCones.Inverted()
	return conesToSRGB.Multiply(toCones), true
}

// buildMatrixToCones returns the matrix from linear RGB to Bradford cone responses, scaled so that white is
// (1, 1, 1). Converting through this space therefore adapts one white point to the other.
func (c Chromaticities) buildMatrixToCones() (matrix icc.Matrix3, ok bool) {
	primaries := icc.Matrix3{
		{c[2], c[4], c[6]},
		{c[3], c[5], c[7]},
		{1 - c[2] - c[3], 1 - c[4] - c[5], 1 - c[6] - c[7]},
	}
	inverse, err := primaries.Inverted()
	if err != nil {
		return matrix, false
	}
	bradford := icc.Matrix3{{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}
	var weights, whiteResponse vector3
	white := vector3{c[0], c[1], 1 - c[0] - c[1]}
	inverse.TransformGeneral(weights[:], white[:])
	bradford.TransformGeneral(whiteResponse[:], white[:])
	matrix = bradford.Multiply(primaries)
	for row := range matrix {
		if weights[row] <= 0 || whiteResponse[row] <= 0 {
			return matrix, false
		}
		for column, weight := range weights {
			matrix[row][column] *= weight / whiteResponse[row]
		}
	}
	return matrix, true
}

// newMatrixTransform returns the transform for the chromaticities and for linearize, which converts the
// encoded channels to linear light. It returns nil for chromaticities that describe no color space.
func newMatrixTransform(chromaticities Chromaticities, linearize func(vector3) vector3) transform {
	matrix, ok := chromaticities.buildMatrixToSRGB()
	if !ok {
		return nil
	}
	return func(in [4]float64) vector3 {
		light := linearize(vector3(in[:3]))
		red, green, blue := matrix.Transform(light[0], light[1], light[2])
		return vector3{red, green, blue}.mapChannels(encodeSRGB)
	}
}

func (v vector3) mapChannels(convert func(float64) float64) vector3 {
	return vector3{convert(v[0]), convert(v[1]), convert(v[2])}
}

func decodeSRGB(signal float64) float64 {
	if signal <= 0.04045 {
		return signal / 12.92
	}
	return math.Pow((signal+0.055)/1.055, 2.4)
}

func encodeSRGB(light float64) float64 {
	if light <= 0.0031308 {
		return 12.92 * max(light, 0)
	}
	return 1.055*math.Pow(min(light, 1), 1/2.4) - 0.055
}
