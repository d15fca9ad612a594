package notify

import (
	"cmp"
	"slices"
)

// lookUpValues returns the value of each of keys, or the zero value for a missing key.
func lookUpValues[Key comparable, Value any](values map[Key]Value, keys []Key) []Value {
	found := make([]Value, len(keys))
	for i, key := range keys {
		found[i] = values[key]
	}
	return found
}

// sortUnique sorts values in place, and returns them without duplicates.
func sortUnique[Value cmp.Ordered](values []Value) []Value {
	slices.Sort(values)
	return slices.Compact(values)
}
