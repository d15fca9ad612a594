package catalogio

import "encoding/binary"

func appendNumber[T ~int | ~int64 | ~uint64 | ~uint8](data []byte, number T) []byte {
	return binary.AppendUvarint(data, uint64(number))
}

// appendString prefixes text with its length.
func appendString(data []byte, text string) []byte {
	return append(appendNumber(data, len(text)), text...)
}

// binaryReader reads what appendNumber and appendString wrote. Past the end of data it returns zero values.
type binaryReader struct {
	data      []byte
	isCorrupt bool
}

func (r *binaryReader) hasMore() bool { return len(r.data) > 0 && !r.isCorrupt }

func (r *binaryReader) readNumber() uint64 {
	value, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.isCorrupt = true
		return 0
	}
	r.data = r.data[size:]
	return value
}

// readBytes returns nil if fewer than count bytes remain.
func (r *binaryReader) readBytes(count uint64) []byte {
	if count > uint64(len(r.data)) {
		r.isCorrupt = true
		return nil
	}
	value := r.data[:count]
	r.data = r.data[count:]
	return value
}

func (r *binaryReader) readUint32() uint32 {
	value := r.readBytes(4)
	if r.isCorrupt {
		return 0
	}
	return binary.BigEndian.Uint32(value)
}

func (r *binaryReader) readString() string { return string(r.readBytes(r.readNumber())) }
