package resample

import "golang.org/x/sys/cpu"

//go:generate go run ./avx2gen -out avx2_amd64.s -stubs avx2_amd64.go -pkg resample

// The assembly has no bounds checks, so these functions first index the last byte that it accesses.

func blendRows(dst, src []byte, stride int, weights []int16) {
	if !cpu.X86.HasAVX2 || len(dst) < 32 {
		blendRowsGo(dst, src, stride, weights)
		return
	}
	_ = src[(len(weights)-1)*stride+len(dst)-1]
	blendRowsAVX2(&dst[0], &src[0], len(dst), stride, &weights[0], len(weights))
}

func transposeBlock(dst []byte, dstStride int, src []byte, srcStride, width, height int) {
	if !cpu.X86.HasAVX2 || width < 16 || height < 8 {
		transposeBlockGo(dst, dstStride, src, srcStride, width, height)
		return
	}
	_ = src[(height-1)*srcStride+width-1]
	_ = dst[(width-1)*dstStride+height-1]
	transposeAVX2(&dst[0], dstStride, &src[0], srcStride, width, height)
}
