package colorspace

import (
	"bytes"
	"encoding/binary"

	"github.com/kovidgoyal/imaging/prism/meta/icc"
)

// transform maps a color of up to four channels, each from 0 to 1, to sRGB.
type transform func(in [4]float64) vector3

// newProfileTransform returns nil if the ICC profile in data is absent, corrupt or has a different number of channels.
// Browsers also ignore such a profile.
func newProfileTransform(data []byte, channels int) (convert transform) {
	if !hasValidProfileSizes(data) {
		return nil
	}
	defer func() {
		if recover() != nil {
			convert = nil
		}
	}()
	profile, err := icc.DecodeProfile(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	pipeline, err := profile.CreateTransformerToSRGB(icc.PerceptualRenderingIntent, true, channels, true, false, true)
	if err != nil {
		return nil
	}
	convert = func(in [4]float64) vector3 {
		var out [4]float64
		pipeline.TransformGeneral(out[:], in[:])
		return vector3(out[:3])
	}
	// Some corrupt profiles panic only when they are applied, so apply this one under the deferred recover.
	convert([4]float64{1, 1, 1, 1})
	return convert
}

// hasValidProfileSizes validates the counts that the ICC library allocates by without checking. A corrupt count could
// cause an out-of-memory error, which recover cannot handle.
func hasValidProfileSizes(profile []byte) bool {
	const tagTable, tagSize, maxTags = 132, 12, 100
	readUint32 := func(offset int) int {
		if offset+4 > len(profile) {
			return len(profile)
		}
		return int(binary.BigEndian.Uint32(profile[offset:]))
	}
	hasSignature := func(offset int, signature string) bool {
		return bytes.HasPrefix(profile[offset:], []byte(signature))
	}
	tags := readUint32(tagTable - 4)
	if tags > maxTags || tagTable+tags*tagSize > len(profile) {
		return false
	}
	for i := range tags {
		start := readUint32(tagTable + i*tagSize + 4)
		size := readUint32(tagTable + i*tagSize + 8)
		if start+size > len(profile) {
			return false
		}
		curvesEnd := min(start+1, len(profile))
		if hasSignature(start, "mAB ") || hasSignature(start, "mBA ") {
			grid := readUint32(start + 24)
			if grid != 0 && readUint32(start+grid+16)>>24 == 0 {
				// With 0 bytes per entry, the profile's length does not bound the size of the lookup table.
				return false
			}
			curvesEnd = start + size
		}
		for offset := start; offset < curvesEnd; offset++ {
			if hasSignature(offset, "curv") && readUint32(offset+8) > len(profile) {
				return false
			}
		}
	}
	return true
}

// approximateCoatedCMYK is the transform for CMYK images without a profile. It interpolates between the colors of solid
// inks and their overprints on coated paper. Subtracting ink from white would oversaturate the result.
func approximateCoatedCMYK(ink [4]float64) vector3 {
	// The index is cyan + 2*magenta + 4*yellow. Solid cyan is outside the sRGB gamut, so its red value is negative.
	solids := [8]vector3{
		{255, 255, 255}, {-60, 150, 228}, {234, 8, 125}, {31, 5, 119},
		{255, 240, 0}, {-30, 140, 52}, {232, 0, 21}, {32, 20, 35},
	}
	const blackReflectance = 0.05
	var mix vector3
	for overprint, solid := range solids {
		area := (1 - (1-blackReflectance)*ink[3]) / 255
		for i, coverage := range ink[:3] {
			if overprint>>i&1 == 0 {
				coverage = 1 - coverage
			}
			area *= coverage
		}
		for c := range mix {
			mix[c] += area * solid[c]
		}
	}
	return mix
}
