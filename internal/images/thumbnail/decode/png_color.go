package decode

import (
	"encoding/binary"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/validation"
)

// pngColorChunks holds the chunks that declare a PNG's color space. An absent chunk is nil.
type pngColorChunks struct {
	codePoints, profile, gamma, chromaticities []byte
	hasSRGB                                    bool
	exif                                       exifData
}

// resolveSpace applies the precedence of the PNG specification: cICP, iCCP, sRGB, then gAMA with cHRM.
// EXIF applies when none of them is present.
func (c pngColorChunks) resolveSpace() (colorspace.Space, error) {
	if len(c.codePoints) == 4 {
		code := colorspace.CodePoints{
			Primaries: c.codePoints[0], Transfer: c.codePoints[1], LimitedRange: c.codePoints[3] == 0,
		}
		return colorspace.Space{CodePoints: code}, checkCodePoints(code)
	}
	space := colorspace.Space{ICC: c.profile}
	if c.hasSRGB {
		return space, nil
	}
	const scale = 100_000
	if len(c.gamma) == 4 && binary.BigEndian.Uint32(c.gamma) != 0 {
		space.Calibration.Gamma = scale / float64(binary.BigEndian.Uint32(c.gamma))
	}
	if len(c.chromaticities) == 4*len(space.Calibration.Chromaticities) {
		for index := range space.Calibration.Chromaticities {
			coordinate := int32(binary.BigEndian.Uint32(c.chromaticities[4*index:]))
			space.Calibration.Chromaticities[index] = float64(coordinate) / scale
		}
	}
	if space.Calibration == (colorspace.Calibration{}) {
		space.Calibration = c.exif.calibration
	}
	if len(space.ICC) == 0 && !space.Calibration.IsValid() {
		return space, newUnsupportedError(validation.CodePNGCalibration, nil)
	}
	return space, nil
}

func checkCodePoints(code colorspace.CodePoints) error {
	if code.IsConvertible() {
		return nil
	}
	args := validation.Args{"Primaries": code.Primaries, "Transfer": code.Transfer}
	return newUnsupportedError(validation.CodeImageColorCodePoints, args)
}
