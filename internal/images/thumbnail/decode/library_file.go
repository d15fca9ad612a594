package decode

import (
	"aftersave/internal/images/thumbnail/limiter"
)

// libraryFile is a file that a Go library decodes in one call, from memory.
type libraryFile struct {
	source *Source
	// memory excludes the buffer that holds the file.
	memory limiter.MemoryEstimate
	// extraCapacity is the number of bytes that decodeData appends to data.
	extraCapacity int
	decodeData    func(data []byte, reservation *limiter.Reservation) (Picture, error)
}

func (f libraryFile) estimateMemory(Settings) limiter.MemoryEstimate {
	return limiter.MemoryEstimate{Arena: f.memory.Arena + f.source.size + f.extraCapacity, Heap: f.memory.Heap}
}

func (f libraryFile) decodePixels(_ Settings, reservation *limiter.Reservation) (Picture, error) {
	data, err := f.source.ReadAll(reservation.AllocateBytes, f.extraCapacity)
	if err != nil {
		return Picture{}, err
	}
	return f.decodeData(data, reservation)
}
