package resample

import "math"

const (
	weightBits = 14
	// tableSteps is the number of table entries for each unit of distance.
	tableSteps = 4096
)

// Filter is a resampling kernel. It is stored as a lookup table, because evaluating sines for each image would take as
// long as the convolution.
type Filter struct {
	radius float64
	table  []float32
}

// NewLanczos3Filter returns a Lanczos filter of radius 3, which preserves detail and suppresses aliasing.
func NewLanczos3Filter() *Filter {
	return tabulateKernel(3, func(x float64) float64 {
		if x == 0 {
			return 1
		}
		return 3 * math.Sin(math.Pi*x) * math.Sin(math.Pi*x/3) / (math.Pi * math.Pi * x * x)
	})
}

// NewTriangleFilter returns a linear filter of radius 1, which blurs more than Lanczos with a third of the taps.
func NewTriangleFilter() *Filter {
	return tabulateKernel(1, func(x float64) float64 { return 1 - x })
}

func tabulateKernel(radius int, kernel func(float64) float64) *Filter {
	table := make([]float32, radius*tableSteps+2)
	for i := range radius * tableSteps {
		table[i] = float32(kernel(float64(i) / tableSteps))
	}
	return &Filter{radius: float64(radius), table: table}
}

// axis is one dimension of a plane. Its span is the plane's SpanX or SpanY.
type axis struct {
	sampleCount int
	span        float64
}

// window is the range of source samples, starting at index first, that contributes to one output sample.
type window struct {
	first   int
	weights []int16 // The weights sum to 1<<weightBits.
}

// computeWindows returns the window of each output sample. A window that crosses the edge of the source is clipped, and
// its remaining weights are normalized.
func (f *Filter) computeWindows(from, to axis, flip bool) []window {
	scale := from.span / to.span
	filterScale := max(scale, 1)
	support := f.radius * filterScale
	toIndex := tableSteps / filterScale
	tapBuffer := make([]float32, min(int(2*support)+2, from.sampleCount))
	weightBuffer := make([]int16, to.sampleCount*len(tapBuffer))
	windows := make([]window, to.sampleCount)
	for i := range windows {
		center := (float64(i) + 0.5) * scale
		if flip {
			center = from.span - center
		}
		center = min(max(center-0.5, 0), float64(from.sampleCount-1))
		first := max(int(math.Ceil(center-support)), 0)
		last := min(int(center+support), from.sampleCount-1)
		taps := tapBuffer[:last-first+1]
		total := 0.0
		for k := range taps {
			taps[k] = f.table[int(math.Abs(float64(first+k)-center)*toIndex+0.5)]
			total += float64(taps[k])
		}
		windows[i] = quantizeWeights(weightBuffer[i*len(tapBuffer):][:len(taps)], taps, total, first)
	}
	return windows
}

// quantizeWeights converts taps to fixed point in weights, and trims zero weights from both ends. It rounds the running
// sum instead of each weight, so uniform regions keep their exact value for any number of taps.
func quantizeWeights(weights []int16, taps []float32, total float64, first int) window {
	// The bias keeps the sum positive, so that the conversion to int always rounds down.
	const bias = 1 << weightBits
	unit := (1 << weightBits) / total
	sum := bias + 0.5
	rounded := bias
	for k, tap := range taps {
		sum += float64(tap) * unit
		weights[k] = int16(int(sum) - rounded)
		rounded = int(sum)
	}
	for weights[0] == 0 {
		weights = weights[1:]
		first++
	}
	for weights[len(weights)-1] == 0 {
		weights = weights[:len(weights)-1]
	}
	return window{first: first, weights: weights}
}
