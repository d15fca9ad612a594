package resample

import (
	"iter"

	"aftersave/internal/images/thumbnail/limiter"
)

// bandRows is the number of rows that both passes process as a unit. After transposition it equals the width of an AVX2
// vector, and a band fits in the CPU cache.
const bandRows = 32

// ComputeScratchSize returns the maximum number of bytes that ResizePlane allocates for source rows of rowBytes and an
// output whose longer dimension is side.
func ComputeScratchSize(rowBytes, side int) int {
	return limiter.MaxWorkers * bandRows * (2*rowBytes + side)
}

// ResizePlane scales src to the size of dst and applies orientation. dst has one plane for each output channel, all of
// the same size.
//
// Blending whole rows vectorizes well, so each band of rows is blended, transposed and blended again. A flip only
// reorders the windows, and orientation.Transpose skips the second transposition, so orientation adds no cost.
func (f *Filter) ResizePlane(reservation *limiter.Reservation, src Plane, orientation Orientation, dst ...Plane) error {
	horizontal := axis{sampleCount: dst[0].Width, span: dst[0].SpanX}
	vertical := axis{sampleCount: dst[0].Height, span: dst[0].SpanY}
	if orientation.Transpose {
		horizontal, vertical = vertical, horizontal
	}
	rows := f.computeWindows(axis{sampleCount: src.Height, span: src.SpanY}, vertical, orientation.FlipY)
	columns := f.computeWindows(axis{sampleCount: src.Width, span: src.SpanX}, horizontal, orientation.FlipX)
	rowBytes := src.Width * src.Channels
	height := min(bandRows, len(rows))

	return reservation.RunWorkers((len(rows)+height-1)/height, func(bands iter.Seq[int]) error {
		blendedRows := reservation.AllocateBytes(height * rowBytes)
		transposed := reservation.AllocateBytes(rowBytes * height)
		blendedColumns := reservation.AllocateBytes(len(columns) * height)
		for band := range bands {
			top := band * height
			count := min(height, len(rows)-top)
			for y, row := range rows[top:][:count] {
				blendRows(blendedRows[y*rowBytes:][:rowBytes], src.Pix[row.first*src.Stride:], src.Stride, row.weights)
			}
			// A partial last band is also processed at full height: the unused rows cost less than the scalar kernel.
			transposeBlock(transposed, height, blendedRows, rowBytes, rowBytes, height)
			for channel, out := range dst {
				for x, column := range columns {
					first := (column.first*src.Channels + channel) * height
					blendRows(
						blendedColumns[x*height:][:height], transposed[first:], src.Channels*height, column.weights,
					)
				}
				if !orientation.Transpose {
					transposeBlock(out.Pix[top*out.Stride:], out.Stride, blendedColumns, height, count, len(columns))
					continue
				}
				for x := range columns {
					copy(out.Pix[x*out.Stride+top:][:count], blendedColumns[x*height:])
				}
			}
		}
		return nil
	})
}
