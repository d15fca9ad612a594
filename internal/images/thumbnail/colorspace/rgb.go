package colorspace

import "aftersave/internal/images/thumbnail/resample"

// ConvertRGBToYCbCr converts one row of the red, green and blue planes to Y, Cb and Cr, in place.
func ConvertRGBToYCbCr(planes []resample.Plane, row int) {
	const bits, center = 16, 128<<16 + 1<<15 - 1
	reds := planes[0].GetRow(row)
	greens := planes[1].GetRow(row)[:len(reds)]
	blues := planes[2].GetRow(row)[:len(reds)]
	for x := range reds {
		r, g, b := int32(reds[x]), int32(greens[x]), int32(blues[x])
		reds[x] = byte((19595*r + 38470*g + 7471*b + 1<<(bits-1)) >> bits)
		greens[x] = byte((-11059*r - 21709*g + 32768*b + center) >> bits)
		blues[x] = byte((32768*r - 27439*g - 5329*b + center) >> bits)
	}
}
