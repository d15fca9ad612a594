package heif

import "iter"

// cursor reads big-endian fields. A read past the end of data returns zero and sets overrun.
type cursor struct {
	data    []byte
	overrun bool
}

func (c *cursor) readBytes(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.data = nil
		c.overrun = true
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// readUint reads an unsigned field of size bytes, at most 8. A value of 2^60 or more sets overrun.
func (c *cursor) readUint(size int) int {
	value := 0
	for _, b := range c.readBytes(size) {
		if value >= 1<<52 {
			c.overrun = true
			return 0
		}
		value = value<<8 | int(b)
	}
	return value
}

// readVersionAndFlags reads the header fields of an ISO BMFF FullBox.
func (c *cursor) readVersionAndFlags() (version, flags int) {
	return c.readUint(1), c.readUint(3)
}

// readID reads an item ID or item count, which has 32 bits in later box versions and 16 bits otherwise.
func (c *cursor) readID(is32Bit bool) int {
	if is32Bit {
		return c.readUint(4)
	}
	return c.readUint(2)
}

// iterateEntries yields the indexes from 0 to n-1, and stops early when overrun is set.
func (c *cursor) iterateEntries(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if c.overrun || !yield(i) {
				return
			}
		}
	}
}

// readBoxHeader reads the type and body size of a box. remainingSize is the number of bytes from the cursor to the end
// of the parent box.
func (c *cursor) readBoxHeader(remainingSize int) (boxType string, bodySize int) {
	size := c.readUint(4)
	boxType = string(c.readBytes(4))
	headerSize := 8
	switch size {
	case 0:
		size = remainingSize
	case 1:
		size = c.readUint(8)
		headerSize = 16
	}
	return boxType, size - headerSize
}

type box struct {
	boxType string
	body    []byte
}

// readBoxes parses the remaining data as boxes, and stops at the first truncated box.
func (c *cursor) readBoxes() []box {
	var boxes []box
	for len(c.data) > 0 {
		boxType, size := c.readBoxHeader(len(c.data))
		body := c.readBytes(size)
		if !c.overrun {
			boxes = append(boxes, box{boxType: boxType, body: body})
		}
	}
	return boxes
}

func (b box) newCursor() *cursor {
	return &cursor{data: b.body}
}
