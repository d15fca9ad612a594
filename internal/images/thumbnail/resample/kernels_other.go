//go:build !amd64

package resample

func blendRows(dst, src []byte, stride int, weights []int16) {
	blendRowsGo(dst, src, stride, weights)
}

func transposeBlock(dst []byte, dstStride int, src []byte, srcStride, width, height int) {
	transposeBlockGo(dst, dstStride, src, srcStride, width, height)
}
