package colorspace

import "math"

// IsConvertible reports whether the primaries and the transfer function can be converted to sRGB.
func (c CodePoints) IsConvertible() bool {
	_, known := c.getChromaticities()
	return known && c.getLinearization() != nil
}

// newTransform returns nil if the code points are unspecified, or if IsConvertible is false.
func (c CodePoints) newTransform() transform {
	if c.Primaries == 0 && c.Transfer == 0 || !c.IsConvertible() {
		return nil
	}
	chromaticities, _ := c.getChromaticities()
	return newMatrixTransform(chromaticities, c.getLinearization())
}

// getChromaticities returns the entry for c.Primaries in table 2 of ITU-T H.273.
func (c CodePoints) getChromaticities() (chromaticities Chromaticities, known bool) {
	switch c.Primaries {
	case 0, 1, 2: // absent, BT.709, unspecified
		return getSRGBChromaticities(), true
	case 4: // BT.470 System M
		return Chromaticities{0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08}, true
	case 5: // BT.601, 625 lines
		return Chromaticities{0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06}, true
	case 6, 7: // BT.601, 525 lines; SMPTE 240
		return Chromaticities{0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070}, true
	case 9: // BT.2020
		return Chromaticities{0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046}, true
	case 11: // DCI-P3
		return Chromaticities{0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}, true
	case 12: // Display P3
		return Chromaticities{0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}, true
	}
	return Chromaticities{}, false
}

// getLinearization returns the function from signal to linear light for table 3 of ITU-T H.273, or nil.
func (c CodePoints) getLinearization() func(vector3) vector3 {
	applyGamma := func(gamma float64) func(vector3) vector3 {
		return func(signal vector3) vector3 {
			return signal.mapChannels(func(value float64) float64 { return math.Pow(value, gamma) })
		}
	}
	switch c.Transfer {
	case 0, 2, 13, // absent, unspecified, sRGB
		1, 6, 7, 14, 15: // These SDR video curves are camera transfer functions, which browsers treat as sRGB.
		return func(signal vector3) vector3 { return signal.mapChannels(decodeSRGB) }
	case 4:
		return applyGamma(2.2)
	case 5:
		return applyGamma(2.8)
	case 8:
		return applyGamma(1)
	case 16:
		return func(signal vector3) vector3 { return signal.mapChannels(decodePQ).mapChannels(applyToneMapping) }
	case 18:
		return func(signal vector3) vector3 { return decodeHLG(signal).mapChannels(applyToneMapping) }
	}
	return nil
}

// decodePQ returns the luminance in nits of a SMPTE ST 2084 signal.
func decodePQ(signal float64) float64 {
	const m1, m2, c1, c2, c3 = 2610.0 / 16384, 2523.0 / 32, 3424.0 / 4096, 2413.0 / 128, 2392.0 / 128
	power := math.Pow(signal, 1/m2)
	return 10000 * math.Pow(max(power-c1, 0)/(c2-c3*power), 1/m1)
}

// decodeHLG returns the luminance in nits of a BT.2100 HLG signal on the reference display of 1,000 nits.
func decodeHLG(signal vector3) vector3 {
	const a, b, c, systemGamma = 0.17883277, 0.28466892, 0.55991073, 1.2
	scene := signal.mapChannels(func(value float64) float64 {
		if value <= 0.5 {
			return value * value / 3
		}
		return (math.Exp((value-c)/a) + b) / 12
	})
	luminance := 0.2627*scene[0] + 0.6780*scene[1] + 0.0593*scene[2]
	return scene.scaleChannels(1000 * math.Pow(luminance, systemGamma-1))
}

// applyToneMapping converts nits to linear sRGB light. Reference white, 203 nits, maps to just below 1, and higher
// values approach 1.
func applyToneMapping(nits float64) float64 {
	const knee = 0.7
	light := nits / 203
	if light > knee {
		light = knee + (1-knee)*math.Tanh((light-knee)/(1-knee))
	}
	return decodeSRGB(math.Pow(light, 1/displayGamma))
}
