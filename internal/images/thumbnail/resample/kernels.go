package resample

import "encoding/binary"

const roundingOffset = 1 << (weightBits - 1)

// blendRowsGo sets dst to the weighted sum of consecutive rows of src.
func blendRowsGo(dst, src []byte, stride int, weights []int16) {
	// Each 64-bit sum accumulates two samples that are four bytes apart. The bias keeps both 32-bit lanes positive.
	const (
		lanes = 0xff_000000ff
		bias  = 1 << 30
		start = (bias + roundingOffset) * (1<<32 + 1)
	)
	x := 0
	for ; x+8 <= len(dst); x += 8 {
		var a, b, c, d uint64 = start, start, start, start
		offset := x
		for _, weight := range weights {
			packed := binary.LittleEndian.Uint64(src[offset : offset+8 : offset+8])
			w := uint64(weight)
			a += packed & lanes * w
			b += packed >> 8 & lanes * w
			c += packed >> 16 & lanes * w
			d += packed >> 24 & lanes * w
			offset += stride
		}
		out := dst[x : x+8 : x+8]
		out[0] = convertSumToSample(int32(a) - bias)
		out[4] = convertSumToSample(int32(a>>32) - bias)
		out[1] = convertSumToSample(int32(b) - bias)
		out[5] = convertSumToSample(int32(b>>32) - bias)
		out[2] = convertSumToSample(int32(c) - bias)
		out[6] = convertSumToSample(int32(c>>32) - bias)
		out[3] = convertSumToSample(int32(d) - bias)
		out[7] = convertSumToSample(int32(d>>32) - bias)
	}
	for ; x < len(dst); x++ {
		sum := int32(roundingOffset)
		for k, weight := range weights {
			sum += int32(src[k*stride+x]) * int32(weight)
		}
		dst[x] = convertSumToSample(sum)
	}
}

func convertSumToSample(sum int32) byte {
	return byte(min(max(sum>>weightBits, 0), 255))
}

// transposeBlockGo writes the columns of a width by height block of src as the rows of dst.
func transposeBlockGo(dst []byte, dstStride int, src []byte, srcStride, width, height int) {
	y := 0
	for ; y+4 <= height; y += 4 {
		a := src[y*srcStride:][:width]
		b := src[(y+1)*srcStride:][:width]
		c := src[(y+2)*srcStride:][:width]
		d := src[(y+3)*srcStride:][:width]
		for x := range a {
			offset := x*dstStride + y
			packed := uint32(a[x]) | uint32(b[x])<<8 | uint32(c[x])<<16 | uint32(d[x])<<24
			binary.LittleEndian.PutUint32(dst[offset:offset+4:offset+4], packed)
		}
	}
	for ; y < height; y++ {
		for x, sample := range src[y*srcStride:][:width] {
			dst[x*dstStride+y] = sample
		}
	}
}
