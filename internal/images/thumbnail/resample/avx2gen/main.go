// Command avx2gen writes the AVX2 versions of resample's two kernels.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const weightBits = 14

func main() {
	emitBlendRows()
	emitTranspose()
	build.Generate()
}

func loadParameter(name string) reg.Register {
	return build.Load(build.Param(name), build.GP64())
}

func copyRegister(source reg.Register) reg.Register {
	r := build.GP64()
	build.MOVQ(source, r)
	return r
}

// emitBlockLoop emits a loop that runs body at every multiple of step below size, which must be at least step. The last
// block overlaps the previous one, so that it does not extend past size.
func emitBlockLoop(name string, size reg.Register, step uint8, body func(offset reg.Register)) {
	offset := build.GP64()
	last := copyRegister(size)
	build.SUBQ(operand.U8(step), last)
	build.XORQ(offset, offset)
	build.Label(name)
	build.CMPQ(offset, last)
	build.CMOVQGT(last, offset)
	body(offset)
	build.ADDQ(operand.U8(step), offset)
	build.CMPQ(offset, size)
	build.JL(operand.LabelRef(name))
}

func emitBlendRows() {
	build.TEXT("blendRowsAVX2", build.NOSPLIT, "func(dst, src *byte, width, stride int, weights *int16, taps int)")
	build.Pragma("noescape")
	dst := loadParameter("dst")
	src := loadParameter("src")
	width := loadParameter("width")
	stride := loadParameter("stride")
	weights := loadParameter("weights")
	taps := loadParameter("taps")
	zero := build.YMM()
	half := build.YMM()
	build.VPXOR(zero, zero, zero)
	build.VPCMPEQD(zero, zero, half)
	build.VPSRLD(operand.U8(31), half, half)
	build.VPSLLD(operand.U8(weightBits-1), half, half)

	emitBlockLoop("columns", width, 32, func(x reg.Register) {
		sums := [4]reg.VecVirtual{build.YMM(), build.YMM(), build.YMM(), build.YMM()}
		for _, sum := range sums {
			build.VMOVDQA(half, sum)
		}
		// accumulateRows interleaves the samples of two rows, so that one VPMADDWD applies both weights.
		accumulateRows := func(upper, pair reg.Register, lower operand.Op) {
			low := build.YMM()
			high := build.YMM()
			build.VPUNPCKLBW(lower, upper, low)
			build.VPUNPCKHBW(lower, upper, high)
			for i, sum := range sums {
				words := build.YMM()
				bytes := [2]reg.Register{low, high}[i/2]
				if i%2 == 0 {
					build.VPUNPCKLBW(zero, bytes, words)
				} else {
					build.VPUNPCKHBW(zero, bytes, words)
				}
				build.VPMADDWD(pair, words, words)
				build.VPADDD(words, sum, sum)
			}
		}
		row := copyRegister(src)
		weight := copyRegister(weights)
		remainingPairs := copyRegister(taps)
		upper := build.YMM()
		pair := build.YMM()
		build.ADDQ(x, row)
		build.SHRQ(operand.U8(1), remainingPairs)
		build.JZ(operand.LabelRef("odd"))

		build.Label("pairs")
		build.VMOVDQU(operand.Mem{Base: row}, upper)
		build.VPBROADCASTD(operand.Mem{Base: weight}, pair)
		accumulateRows(upper, pair, operand.Mem{Base: row, Index: stride, Scale: 1})
		build.LEAQ(operand.Mem{Base: row, Index: stride, Scale: 2}, row)
		build.ADDQ(operand.U8(4), weight)
		build.DECQ(remainingPairs)
		build.JNZ(operand.LabelRef("pairs"))

		build.Label("odd")
		build.TESTQ(operand.U32(1), taps)
		build.JZ(operand.LabelRef("store"))
		build.VMOVDQU(operand.Mem{Base: row}, upper)
		build.VPBROADCASTW(operand.Mem{Base: weight}, pair)
		accumulateRows(upper, pair, zero)

		build.Label("store")
		for _, sum := range sums {
			build.VPSRAD(operand.U8(weightBits), sum, sum)
		}
		build.VPACKSSDW(sums[1], sums[0], sums[0])
		build.VPACKSSDW(sums[3], sums[2], sums[2])
		build.VPACKUSWB(sums[2], sums[0], sums[0])
		build.VMOVDQU(sums[0], operand.Mem{Base: dst, Index: x, Scale: 1})
	})
	build.VZEROUPPER()
	build.RET()
}

// emitTranspose emits transposeAVX2, which processes blocks of 16 columns by 8 rows.
func emitTranspose() {
	const signature = "func(dst *byte, dstStride int, src *byte, srcStride, width, height int)"
	build.TEXT("transposeAVX2", build.NOSPLIT, signature)
	build.Pragma("noescape")
	dst := loadParameter("dst")
	dstStride := loadParameter("dstStride")
	src := loadParameter("src")
	srcStride := loadParameter("srcStride")
	width := loadParameter("width")
	height := loadParameter("height")
	computeAddress := func(base, stride, row, column reg.Register) reg.Register {
		offset := copyRegister(row)
		build.IMULQ(stride, offset)
		build.ADDQ(column, offset)
		build.ADDQ(base, offset)
		return offset
	}
	emitBlockLoop("columns", width, 16, func(x reg.Register) {
		emitBlockLoop("rows", height, 8, func(y reg.Register) {
			var vectors [8]reg.VecVirtual
			from := computeAddress(src, srcStride, y, x)
			for i := range vectors {
				vectors[i] = build.XMM()
				build.VMOVDQU(operand.Mem{Base: from}, vectors[i])
				build.ADDQ(srcStride, from)
			}
			// Three perfect shuffles leave two whole columns in each vector.
			for range 3 {
				var shuffled [8]reg.VecVirtual
				for i := range 4 {
					shuffled[2*i] = build.XMM()
					shuffled[2*i+1] = build.XMM()
					build.VPUNPCKLBW(vectors[i+4], vectors[i], shuffled[2*i])
					build.VPUNPCKHBW(vectors[i+4], vectors[i], shuffled[2*i+1])
				}
				vectors = shuffled
			}
			to := computeAddress(dst, dstStride, x, y)
			for _, vector := range vectors {
				build.VMOVQ(vector, operand.Mem{Base: to})
				build.VMOVHPS(vector, operand.Mem{Base: to, Index: dstStride, Scale: 1})
				build.LEAQ(operand.Mem{Base: to, Index: dstStride, Scale: 2}, to)
			}
		})
	})
	build.RET()
}
