package heif

import (
	"image"
	"math"
	"slices"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/resample"
)

// Properties holds the display properties of a picture. A HEIF file's EXIF orientation duplicates Orientation, and must
// not be applied.
type Properties struct {
	Width, Height int
	// Crop is the visible region, before Orientation is applied.
	Crop        image.Rectangle
	Orientation resample.Orientation
	ICC         []byte
	nclx        []byte
}

func readProperties(boxes []box) Properties {
	var p Properties
	var aperture *cursor
	for _, b := range boxes {
		c := b.newCursor()
		switch b.boxType {
		case "ispe":
			c.readVersionAndFlags()
			p.Width = c.readUint(4)
			p.Height = c.readUint(4)
		case "clap":
			aperture = c
		case "irot":
			for range c.readUint(1) & 3 {
				// Each step is a rotation by 90 degrees counterclockwise.
				p.Orientation = p.Orientation.Compose(resample.Orientation{FlipX: true, Transpose: true})
			}
		case "imir":
			leftRight := c.readUint(1)&1 == 1
			p.Orientation = p.Orientation.Compose(resample.Orientation{FlipX: leftRight, FlipY: !leftRight})
		case "colr":
			if string(c.readBytes(4)) == "nclx" {
				p.nclx = b.body
			} else {
				p.ICC = c.data
			}
		}
	}
	p.Crop = image.Rect(0, 0, p.Width, p.Height)
	if aperture != nil {
		crop := readAperture(aperture, p.Width, p.Height)
		if !crop.Empty() && crop.In(p.Crop) {
			p.Crop = crop
		}
	}
	return p
}

// readAperture parses a clap box: a width, a height and the x and y offsets of the center, each a rational number.
func readAperture(c *cursor, width, height int) image.Rectangle {
	var values [4]float64
	for i := range values {
		values[i] = float64(int32(c.readUint(4))) / float64(max(c.readUint(4), 1))
	}
	size := image.Pt(int(math.Round(values[0])), int(math.Round(values[1])))
	corner := image.Pt(int(float64(width-size.X)/2+values[2]), int(float64(height-size.Y)/2+values[3]))
	return image.Rectangle{Min: corner, Max: corner.Add(size)}
}

// HasLumaWeights reports whether the samples are YCbCr with matrix coefficients that package colorspace supports.
func (p Properties) HasLumaWeights() bool {
	return p.nclx == nil || slices.Contains([]uint8{1, 2, 4, 5, 6, 7, 9}, p.GetCodePoints().Matrix)
}

// GetCodePoints returns the code points of the nclx box. Without that box it returns the zero value, full-range BT.601,
// which is what iPhones write.
func (p Properties) GetCodePoints() colorspace.CodePoints {
	if p.nclx == nil {
		return colorspace.CodePoints{}
	}
	c := &cursor{data: p.nclx}
	c.readBytes(4) // Skip the color type, "nclx".
	return colorspace.CodePoints{
		Primaries:    uint8(c.readUint(2)),
		Transfer:     uint8(c.readUint(2)),
		Matrix:       uint8(c.readUint(2)),
		LimitedRange: c.readUint(1)&0x80 == 0,
	}
}
