//go:build browser

package adminpages_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"strconv"
	"strings"

	"golang.org/x/image/vector"

	"aftersave/internal/e2e/apptest"
)

// Each outline lists polygons, separated by semicolons. A polygon is a list of x y pairs from 0 to 100.
const (
	shirtOutline = "38 22 44 28 56 28 62 22 84 34 77 48 68 44 68 80 32 80 32 44 23 48 16 34"
	mugOutline   = "24 30 64 30 64 70 60 76 28 76 24 70;" +
		"64 38 76 38 81 44 81 58 76 64 64 64 64 58 73 58 75 56 75 46 73 44 64 44"
	toteOutline = "26 40 74 40 78 82 22 82;" +
		"36 40 37 25 43 18 57 18 63 25 64 40 60 40 59 27 55 22 45 22 41 27 40 40"
	lampOutline = "38 18 62 18 73 50 27 50;" +
		"48 50 52 50 52 77 65 78 65 83 35 83 35 78 48 77"
	bottleOutline = "43 14 57 14 57 22 43 22;" +
		"45 24 55 24 56 30 63 38 63 83 60 86 40 86 37 83 37 38 44 30"
	plantOutline = "34 58 66 58 61 84 39 84;" +
		"50 56 42 36 50 15 58 36; 46 56 30 47 24 29 39 39; 54 56 61 39 76 29 70 47"
)

// drawProductImage returns a JPEG of outline, filled with the color rgb, on a lighter background of the same hue.
func drawProductImage(outline string, rgb uint32) []byte {
	const size = 800
	foreground := color.NRGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 255}
	background := foreground
	background.A = 48
	canvas := image.NewRGBA(image.Rect(0, 0, size, size))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(canvas, canvas.Rect, image.NewUniform(background), image.Point{}, draw.Over)
	rasterizer := vector.NewRasterizer(size, size)
	for polygon := range strings.SplitSeq(outline, ";") {
		coordinates := strings.Fields(polygon)
		addVertex := rasterizer.MoveTo
		for i := 0; i < len(coordinates); i += 2 {
			x, _ := strconv.Atoi(coordinates[i])
			y, _ := strconv.Atoi(coordinates[i+1])
			addVertex(float32(x*size/100), float32(y*size/100))
			addVertex = rasterizer.LineTo
		}
		rasterizer.ClosePath()
	}
	rasterizer.Draw(canvas, canvas.Rect, image.NewUniform(foreground), image.Point{})
	var file bytes.Buffer
	// Writing to a bytes.Buffer cannot fail.
	_ = jpeg.Encode(&file, canvas, &jpeg.Options{Quality: 90})
	return file.Bytes()
}

// createSampleProducts saves ten products with images, and returns the id of the last one.
func createSampleProducts(app *apptest.App) (id int64) {
	for _, sample := range []struct {
		name, sku, category, price, stock, status, outline string
		rgb                                                uint32
	}{
		{"Travel bottle, 350 ml", "BT-350", "Outdoors > Bottles", "19.00", "33", "published", bottleOutline, 0x3f8f7a},
		{"Pocket T-shirt, rust", "TS-207", "Clothing > T-shirts", "26.00", "9", "published", shirtOutline, 0xb5562f},
		{"Espresso cup", "MG-004", "Home > Kitchen", "11.50", "80", "published", mugOutline, 0x4a5568},
		{"Market tote, olive", "BG-031", "Clothing > Bags", "22.00", "", "published", toteOutline, 0x6b7a3a},
		{
			"Insulated bottle, 750 ml", "BT-750", "Outdoors > Bottles", "32.00", "0", "published",
			bottleOutline, 0x2f6fb0,
		},
		{"Linen table lamp", "LP-012", "Home > Lighting", "89.00", "6", "draft", lampOutline, 0xd19a2a},
		{"Agave in a clay pot", "PL-220", "Home > Plants", "18.90", "15", "published", plantOutline, 0x3c8a52},
		{"Canvas tote bag", "BG-030", "Clothing > Bags", "24.00", "112", "published", toteOutline, 0xa9825a},
		{"Stoneware mug", "MG-018", "Home > Kitchen", "16.50", "48", "published", mugOutline, 0xc65f55},
		{
			"Organic cotton T-shirt", "TS-101", "Clothing > T-shirts", "29.00", "240", "published",
			shirtOutline, 0x34508f,
		},
	} {
		photo := drawProductImage(sample.outline, sample.rgb)
		parts := []apptest.Part{{Name: "images", Filename: "photo.jpg", Content: photo}}
		for name, value := range map[string]string{
			"name": sample.name, "sku": sample.sku, "category": sample.category,
			"price": sample.price, "stock": sample.stock, "status": sample.status,
		} {
			parts = append(parts, apptest.Part{Name: name, Content: []byte(value)})
		}
		id = app.CreateProduct(apptest.EncodeMultipart(parts...)).ID
	}
	return id
}
