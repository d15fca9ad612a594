package latency

import (
	"math"
	"math/bits"
	"time"
)

// Each power of two is divided into 2^precisionBits buckets, so a bucket's midpoint is within 1.6% of every value
// in the bucket.
const precisionBits = 5

// Histogram counts durations in log-linear buckets. Unlike percentiles, histograms of different processes or
// minutes can be merged exactly. The zero value is an empty histogram.
type Histogram struct {
	Count   int64         `json:"count"`
	Max     time.Duration `json:"max"`
	Buckets []int64       `json:"buckets,omitempty"`
}

// Observe records duration. A negative duration, which a clock adjustment can cause, is recorded as zero.
func (h *Histogram) Observe(duration time.Duration) {
	duration = max(duration, 0)
	bucket := getBucketIndex(duration)
	h.growBuckets(bucket + 1)
	h.Buckets[bucket]++
	h.Count++
	h.Max = max(h.Max, duration)
}

// Add merges the observations of other into h.
func (h *Histogram) Add(other Histogram) {
	h.growBuckets(len(other.Buckets))
	for bucket, count := range other.Buckets {
		h.Buckets[bucket] += count
	}
	h.Count += other.Count
	h.Max = max(h.Max, other.Max)
}

func (h *Histogram) growBuckets(buckets int) {
	if missing := buckets - len(h.Buckets); missing > 0 {
		h.Buckets = append(h.Buckets, make([]int64, missing)...)
	}
}

// Summary holds the count, percentiles and maximum of a histogram. Durations are in milliseconds.
type Summary struct {
	Count int64   `json:"count"`
	P50   float64 `json:"p50_ms"`
	P95   float64 `json:"p95_ms"`
	P99   float64 `json:"p99_ms"`
	Max   float64 `json:"max_ms"`
}

// ComputeSummary computes the 50th, 95th and 99th percentiles by the nearest-rank method.
func (h Histogram) ComputeSummary() Summary {
	computeQuantile := func(q float64) float64 {
		rank := int64(math.Ceil(q * float64(h.Count)))
		if rank < h.Count {
			for bucket, count := range h.Buckets {
				rank -= count
				if rank <= 0 {
					return ConvertToMilliseconds(min(getBucketMidpoint(bucket), h.Max))
				}
			}
		}
		return ConvertToMilliseconds(h.Max)
	}
	return Summary{
		Count: h.Count,
		P50:   computeQuantile(0.5),
		P95:   computeQuantile(0.95),
		P99:   computeQuantile(0.99),
		Max:   ConvertToMilliseconds(h.Max),
	}
}

func getBucketIndex(d time.Duration) int {
	micros := uint64(d.Microseconds())
	shift := max(bits.Len64(micros)-precisionBits-1, 0)
	return shift<<precisionBits + int(micros>>shift)
}

func getBucketMidpoint(bucket int) time.Duration {
	shift := max(bucket>>precisionBits-1, 0)
	lowest := int64(bucket-shift<<precisionBits) << shift
	return time.Duration(lowest+int64(1)<<shift/2) * time.Microsecond
}
