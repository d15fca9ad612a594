package decode

import (
	"encoding/binary"
	"io"
)

const (
	tagOrientation = 274
	tiffEntrySize  = 12
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// tiffDirectory is an image file directory (IFD) of a TIFF file, or of EXIF data, which has the same format.
type tiffDirectory struct {
	source  *Source
	order   byteOrder
	entries map[uint16][]byte
}

func readTIFFDirectory(source *Source) (tiffDirectory, error) {
	d := tiffDirectory{source: source, order: binary.BigEndian, entries: map[uint16][]byte{}}
	header := source.readBytes(0, 8)
	if header == nil {
		return d, io.ErrUnexpectedEOF
	}
	if header[0] == 'I' {
		d.order = binary.LittleEndian
	}
	return d, d.readEntries(int(d.order.Uint32(header[4:])))
}

// readEntries adds the entries of the directory at offset.
func (d tiffDirectory) readEntries(offset int) error {
	count := d.source.readBytes(offset, 2)
	if count == nil {
		return io.ErrUnexpectedEOF
	}
	for i := range int(d.order.Uint16(count)) {
		entry := d.source.readBytes(offset+2+i*tiffEntrySize, tiffEntrySize)
		if entry == nil {
			return io.ErrUnexpectedEOF
		}
		d.entries[d.order.Uint16(entry)] = entry
	}
	return nil
}

// readValue returns the bytes of tag and the size of each element. data is nil if the tag is absent, out of bounds or
// longer than maxProfileSize.
func (d tiffDirectory) readValue(tag uint16) (data []byte, size int) {
	entry := d.entries[tag]
	if entry == nil {
		return nil, 1
	}
	const short, long = 3, 4
	size = 1
	switch d.order.Uint16(entry[2:]) {
	case short:
		size = 2
	case long:
		size = 4
	}
	length := size * int(d.order.Uint32(entry[4:]))
	switch {
	case length <= 4:
		return entry[8:][:length], size
	case length <= maxProfileSize:
		return d.source.readBytes(int(d.order.Uint32(entry[8:])), length), size
	}
	return nil, size
}

func (d tiffDirectory) readIntegers(tag uint16) []int {
	data, size := d.readValue(tag)
	numbers := make([]int, len(data)/size)
	for i := range numbers {
		switch size {
		case 1:
			numbers[i] = int(data[i])
		case 2:
			numbers[i] = int(d.order.Uint16(data[2*i:]))
		default:
			numbers[i] = int(d.order.Uint32(data[4*i:]))
		}
	}
	return numbers
}

// readInteger returns the first value of tag, or 0 if it has none.
func (d tiffDirectory) readInteger(tag uint16) int {
	numbers := d.readIntegers(tag)
	if len(numbers) > 0 {
		return numbers[0]
	}
	return 0
}
