package colorspace

import "math"

// fractionBits is the number of fractional bits in the fixed-point values of lookupTable3D.nodes.
const fractionBits = 4

// lookupTable3D is a function of three 8-bit samples, tabulated on a uniform grid.
type lookupTable3D struct {
	// cells maps a sample to its grid cell on one axis, and to its position in that cell in units of 1/256.
	cells    [256]struct{ index, fraction int32 }
	gridSize int32
	nodes    [][4]int16
}

// newLookupTable3D evaluates convert at gridSize points on each axis, evenly spaced from 0 to maxSample.
func newLookupTable3D(gridSize int, maxSample float64, convert func(vector3) vector3) *lookupTable3D {
	table := &lookupTable3D{gridSize: int32(gridSize), nodes: make([][4]int16, gridSize*gridSize*gridSize)}
	step := maxSample / float64(gridSize-1)
	for sample := range table.cells {
		index := min(int(float64(sample)/step), gridSize-2)
		table.cells[sample].index = int32(index)
		table.cells[sample].fraction = int32(math.Round((float64(sample)/step - float64(index)) * 256))
	}
	for i := range table.nodes {
		point := vector3{
			float64(i/gridSize/gridSize) * step,
			float64(i/gridSize%gridSize) * step,
			float64(i%gridSize) * step,
		}
		for k, value := range convert(point) {
			table.nodes[i][k] = int16(math.Round(value * (1 << fractionBits)))
		}
	}
	return table
}

// valueBits is the number of fractional bits in the results of interpolateColor.
const valueBits = fractionBits + 8

// interpolateColor returns the value at (x, y, z) by tetrahedral interpolation.
func (table *lookupTable3D) interpolateColor(x, y, z byte) (int32, int32, int32) {
	cx := table.cells[x]
	cy := table.cells[y]
	cz := table.cells[z]
	// Each key has the fraction in its high bits and the axis stride in its low bits, so sorting needs no branch.
	const strideBits, strideMask = 16, 1<<16 - 1
	kx := cx.fraction<<strideBits | table.gridSize*table.gridSize
	ky := cy.fraction<<strideBits | table.gridSize
	kz := cz.fraction<<strideBits | 1
	largest := max(kx, ky, kz)
	smallest := min(kx, ky, kz)
	middle := kx ^ ky ^ kz ^ largest ^ smallest

	first := (cx.index*table.gridSize+cy.index)*table.gridSize + cz.index
	second := first + largest&strideMask
	third := second + middle&strideMask
	p := &table.nodes[first]
	q := &table.nodes[second]
	r := &table.nodes[third]
	s := &table.nodes[third+smallest&strideMask]
	largest >>= strideBits
	middle >>= strideBits
	smallest >>= strideBits
	wp := 256 - largest
	wq := largest - middle
	wr := middle - smallest
	return wp*int32(p[0]) + wq*int32(q[0]) + wr*int32(r[0]) + smallest*int32(s[0]),
		wp*int32(p[1]) + wq*int32(q[1]) + wr*int32(r[1]) + smallest*int32(s[1]),
		wp*int32(p[2]) + wq*int32(q[2]) + wr*int32(r[2]) + smallest*int32(s[2])
}

// roundToSample rounds a fixed-point result of interpolateColor to an 8-bit sample.
func roundToSample(value int32) byte {
	return clampSample((value + 1<<(valueBits-1)) >> valueBits)
}
