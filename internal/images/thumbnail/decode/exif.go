package decode

import (
	"bytes"

	"aftersave/internal/images/thumbnail/colorspace"
)

const (
	exifPrefix = "Exif\x00\x00"

	tagEXIFDirectory    = 34665
	tagColorSpace       = 40961
	tagInteropDirectory = 40965
	tagInteropIndex     = 1
)

// exifData holds the EXIF fields that affect how an image is displayed.
type exifData struct {
	// orientation is 0 if the data has none.
	orientation int
	calibration colorspace.Calibration
}

// parseEXIF returns the fields that are readable in data, and ignores truncation.
func parseEXIF(data []byte) exifData {
	d, _ := readTIFFDirectory(newMemorySource(bytes.TrimPrefix(data, []byte(exifPrefix))))
	return exifData{orientation: d.readInteger(tagOrientation), calibration: d.readCalibration()}
}

// readCalibration detects Adobe RGB. Cameras embed no profile for it: following DCF 2.0, they set ColorSpace to
// "uncalibrated" and the interoperability index to R03. Some write the nonstandard ColorSpace 2 instead.
func (d tiffDirectory) readCalibration() colorspace.Calibration {
	const adobeRGB, uncalibrated = 2, 0xffff
	exif := d.readSubdirectory(tagEXIFDirectory)
	switch exif.readInteger(tagColorSpace) {
	case adobeRGB:
		return colorspace.NewAdobeRGBCalibration()
	case uncalibrated:
		index, _ := exif.readSubdirectory(tagInteropDirectory).readValue(tagInteropIndex)
		if bytes.HasPrefix(index, []byte("R03")) {
			return colorspace.NewAdobeRGBCalibration()
		}
	}
	return colorspace.Calibration{}
}

// readSubdirectory returns the readable entries of the directory that tag points to.
func (d tiffDirectory) readSubdirectory(tag uint16) tiffDirectory {
	subdirectory := tiffDirectory{source: d.source, order: d.order, entries: map[uint16][]byte{}}
	if entry := d.entries[tag]; entry != nil {
		_ = subdirectory.readEntries(int(d.order.Uint32(entry[8:])))
	}
	return subdirectory
}
