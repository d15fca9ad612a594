package decode

import (
	"bytes"
	"cmp"

	"aftersave/internal/images/thumbnail/colorspace"
)

// jpegMetadata holds the display information from a JPEG's application (APPn) segments.
type jpegMetadata struct {
	exif              exifData
	profileChunks     [][]byte // The index is the chunk's sequence number.
	hasJFIF, hasAdobe bool
	adobeTransform    byte
}

func (m *jpegMetadata) parseSegment(marker byte, body []byte) {
	const profilePrefix, maxChunks = "ICC_PROFILE\x00", maxProfileSize >> 16
	matchesSegment := func(expectedMarker byte, prefix string, minPayloadSize int) bool {
		hasPayload := len(body) >= len(prefix)+minPayloadSize
		return marker == expectedMarker && bytes.HasPrefix(body, []byte(prefix)) && hasPayload
	}
	switch {
	case matchesSegment(markerJFIF, "JFIF\x00", 0):
		m.hasJFIF = true
	case matchesSegment(markerEXIF, exifPrefix, 0) && m.exif.orientation == 0:
		exif := parseEXIF(body)
		m.exif.orientation = exif.orientation
		m.exif.calibration = cmp.Or(m.exif.calibration, exif.calibration)
	case matchesSegment(markerAdobe, "Adobe", 7):
		m.hasAdobe = true
		m.adobeTransform = body[11]
	case matchesSegment(markerProfile, profilePrefix, 2) && body[len(profilePrefix)] <= maxChunks:
		if m.profileChunks == nil {
			m.profileChunks = make([][]byte, maxChunks+1)
		}
		m.profileChunks[body[len(profilePrefix)]] = body[len(profilePrefix)+2:]
	}
}

// detectColorModel infers the color model of components with the same heuristics as libjpeg.
func (m *jpegMetadata) detectColorModel(components []jpegComponent) (model colorspace.Model, ycck bool) {
	switch {
	case len(components) == 1:
		return colorspace.Gray, false
	case len(components) == 4:
		return colorspace.InvertedCMYK, m.adobeTransform != 0
	case m.hasJFIF:
		return colorspace.YCbCr, false
	case m.hasAdobe && m.adobeTransform == 0,
		!m.hasAdobe && components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B':
		return colorspace.RGB, false
	}
	return colorspace.YCbCr, false
}
