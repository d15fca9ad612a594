// Package colorspace converts planes from the color space that an image declares to sRGB, encoded as JPEG's YCbCr.
package colorspace

// Model is the color model of an image's channels.
type Model int

// These are the supported models. In InvertedCMYK, which JPEG files use, 255 means 0% ink coverage.
const (
	Gray Model = iota
	YCbCr
	RGB
	CMYK
	InvertedCMYK
)

// Space is the color space of an image. With only Model set, it denotes full-range sRGB.
type Space struct {
	Model Model
	// ICC is the embedded profile. It takes precedence over the primaries and transfer function of CodePoints, which
	// take precedence over Calibration.
	ICC         []byte
	CodePoints  CodePoints
	Calibration Calibration
}

// CodePoints holds the ITU-T H.273 values with which video codecs identify a color space.
type CodePoints struct {
	Primaries, Transfer, Matrix uint8
	// LimitedRange is true if luma ranges from 16 to 235 instead of from 0 to 255.
	LimitedRange bool
}

// CountChannels returns the number of channels in the model.
func (m Model) CountChannels() int {
	switch m {
	case Gray:
		return 1
	case YCbCr, RGB:
		return 3
	default:
		return 4
	}
}

// GetWhiteSample returns the value that the channel with that index has in a white pixel.
func (s Space) GetWhiteSample(channel int) byte {
	switch {
	case s.Model == CMYK:
		return 0
	case s.Model == YCbCr && channel > 0:
		return 128
	case s.CodePoints.LimitedRange:
		return 235
	default:
		return 255
	}
}

// vector3 is a color with three components: RGB from 0 to 1, or YCbCr samples from 0 to 255.
type vector3 [3]float64

// getLumaWeights returns the luma coefficients Kr and Kb for c.Matrix. The default is BT.601, as in JPEG.
func (c CodePoints) getLumaWeights() (red, blue float64) {
	switch c.Matrix {
	case 1:
		return 0.2126, 0.0722
	case 4:
		return 0.30, 0.11
	case 7:
		return 0.212, 0.087
	case 9:
		return 0.2627, 0.0593
	default:
		return 0.299, 0.114
	}
}

// convertToRGB converts the Y, Cb and Cr samples of one pixel to RGB from 0 to 1, without clamping.
func (s Space) convertToRGB(samples vector3) vector3 {
	y := samples[0] / 255
	cb := (samples[1] - 128) / 255
	cr := (samples[2] - 128) / 255
	if s.CodePoints.LimitedRange {
		chromaRange := 224.0
		if s.Model == RGB {
			// ConvertRGBToYCbCr computed the chroma from RGB channels, which have the range of luma.
			chromaRange = 219
		}
		y = (samples[0] - 16) / 219
		cb = (samples[1] - 128) / chromaRange
		cr = (samples[2] - 128) / chromaRange
	}
	kr, kb := s.CodePoints.getLumaWeights()
	r := y + 2*(1-kr)*cr
	b := y + 2*(1-kb)*cb
	return vector3{r, (y - kr*r - kb*b) / (1 - kr - kb), b}
}

// convertToJPEGSamples converts rgb to full-range BT.601 YCbCr samples.
func convertToJPEGSamples(rgb vector3) vector3 {
	kr, kb := CodePoints{}.getLumaWeights()
	y := kr*rgb[0] + (1-kr-kb)*rgb[1] + kb*rgb[2]
	return vector3{255 * y, 128 + 255*(rgb[2]-y)/(2*(1-kb)), 128 + 255*(rgb[0]-y)/(2*(1-kr))}
}

func clampSample(value int32) byte {
	return byte(min(max(value, 0), 255))
}
