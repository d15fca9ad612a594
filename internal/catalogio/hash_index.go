package catalogio

import "hash/maphash"

// hashIndex maps strings to small values by their 64-bit hash, so its size does not depend on their length.
// With a million strings, the probability of a collision is 1 in 37 million.
type hashIndex[V any] struct {
	seed maphash.Seed
	// The key is two uint32 values, so that an entry with a 32-bit value needs no padding.
	values map[[2]uint32]V
}

func newHashIndex[V any]() hashIndex[V] {
	return hashIndex[V]{seed: maphash.MakeSeed(), values: map[[2]uint32]V{}}
}

func (x hashIndex[V]) computeKey(text string) [2]uint32 {
	hash := maphash.String(x.seed, text)
	return [2]uint32{uint32(hash), uint32(hash >> 32)}
}

func (x hashIndex[V]) setValue(text string, value V) { x.values[x.computeKey(text)] = value }

func (x hashIndex[V]) getValue(text string) (V, bool) {
	value, exists := x.values[x.computeKey(text)]
	return value, exists
}
