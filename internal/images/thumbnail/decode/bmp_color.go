package decode

import (
	"encoding/binary"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/validation"
)

// These are the sizes of BITMAPFILEHEADER and the info headers, and the file offsets of the BITMAPV5HEADER fields.
const (
	bmpFileHeaderSize = 14
	bmpV4HeaderSize   = 108
	bmpV5HeaderSize   = 124

	bmpHeaderSizeField    = 14
	bmpAlphaMaskField     = 66
	bmpSpaceTypeField     = 70
	bmpEndpointsField     = 74
	bmpGammaField         = 110
	bmpProfileOffsetField = 126
	bmpProfileSizeField   = 130
)

// readBMPField returns 0 for a field past the end of the file.
func readBMPField(source *Source, offset int) int {
	field := source.readBytes(offset, 4)
	if field == nil {
		return 0
	}
	return int(binary.LittleEndian.Uint32(field))
}

// readBMPSpace returns the color space that a version 4 or 5 header declares.
func readBMPSpace(source *Source) (colorspace.Space, error) {
	const calibrated, linkedProfile, embeddedProfile = 0, 0x4c494e4b, 0x4d424544
	headerSize := readBMPField(source, bmpHeaderSizeField)
	if headerSize < bmpV4HeaderSize {
		return colorspace.Space{}, nil
	}
	spaceType := readBMPField(source, bmpSpaceTypeField)
	switch {
	case spaceType == calibrated:
		return colorspace.Space{Calibration: readBMPCalibration(source)}, nil
	case spaceType == linkedProfile:
		return colorspace.Space{}, newUnsupportedError(validation.CodeBMPLinkedProfile, nil)
	case spaceType == embeddedProfile && headerSize >= bmpV5HeaderSize:
		offset := bmpFileHeaderSize + readBMPField(source, bmpProfileOffsetField)
		size := min(readBMPField(source, bmpProfileSizeField), maxProfileSize)
		return colorspace.Space{ICC: source.readBytes(offset, size)}, nil
	}
	return colorspace.Space{}, nil
}

// readBMPCalibration returns the zero Calibration unless the header's endpoints and gamma are filled in. Many
// writers leave those fields and the color space type at 0, which is also the value of "calibrated".
func readBMPCalibration(source *Source) colorspace.Calibration {
	// The header has no white point, so it is D65. The gamma is in 16.16 fixed point.
	calibration := colorspace.Calibration{
		Chromaticities: colorspace.Chromaticities{0.3127, 0.3290},
		Gamma:          float64(readBMPField(source, bmpGammaField)) / (1 << 16),
	}
	for primary := range 3 {
		offset := bmpEndpointsField + 12*primary
		x := readBMPField(source, offset)
		y := readBMPField(source, offset+4)
		z := readBMPField(source, offset+8)
		sum := float64(max(x+y+z, 1))
		calibration.Chromaticities[2+2*primary] = float64(x) / sum
		calibration.Chromaticities[3+2*primary] = float64(y) / sum
	}
	if calibration.Gamma < 1 || !calibration.IsValid() {
		return colorspace.Calibration{}
	}
	return calibration
}
