package colorspace

import (
	"cmp"
	"math"
)

// displayGamma is the exponent that PNG's gamma formula assumes for an sRGB display.
const displayGamma = 2.2

// Calibration defines a color space by chromaticities and gamma instead of an ICC profile. The zero value means that
// the image declares neither.
type Calibration struct {
	Chromaticities Chromaticities
	// Gamma is the exponent from samples to linear light, or 0 if none is declared.
	// As in the PNG specification, 2.2 denotes the sRGB curve unless ExactGamma is set.
	Gamma      float64
	ExactGamma bool
}

// NewAdobeRGBCalibration returns the calibration of Adobe RGB (1998).
func NewAdobeRGBCalibration() Calibration {
	return Calibration{
		Chromaticities: Chromaticities{0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06},
		Gamma:          563.0 / 256,
		ExactGamma:     true,
	}
}

// IsValid reports whether Chromaticities define a color space and Gamma is 0 or between 0.1 and 10.
func (c Calibration) IsValid() bool {
	_, ok := c.Chromaticities.buildMatrixToSRGB()
	return ok && (c.Gamma == 0 || c.Gamma >= 0.1 && c.Gamma <= 10)
}

// newTransform returns nil for the zero Calibration.
func (c Calibration) newTransform() transform {
	if c == (Calibration{}) {
		return nil
	}
	gamma := cmp.Or(c.Gamma, displayGamma)
	linearize := func(sample float64) float64 {
		if c.ExactGamma {
			return math.Pow(sample, gamma)
		}
		return decodeSRGB(math.Pow(sample, gamma/displayGamma))
	}
	return newMatrixTransform(c.Chromaticities, func(samples vector3) vector3 { return samples.mapChannels(linearize) })
}
