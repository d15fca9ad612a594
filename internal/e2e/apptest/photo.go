package apptest

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
)

// GeneratePhoto makes a JPEG of a gradient.
func GeneratePhoto(width, height int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			picture.SetRGBA(x, y, color.RGBA{uint8(255 * x / width), uint8(255 * y / height), 128, 255})
		}
	}
	var file bytes.Buffer
	_ = jpeg.Encode(&file, picture, nil) // Writing to a buffer cannot fail.
	return file.Bytes()
}
