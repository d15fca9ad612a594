package decode

import (
	"errors"
	"io"
)

const windowSize = 64 << 10

// Source is a buffered reader of an image file. It records the first read error, because header parsers and libraries
// would report a storage failure as corrupt data.
type Source struct {
	reader       io.ReaderAt
	size         int
	window       []byte
	windowOffset int
	readErr      error
}

// NewSource returns a Source for the first size bytes of reader.
func NewSource(reader io.ReaderAt, size int64) *Source {
	return &Source{reader: reader, size: int(size)}
}

func newMemorySource(data []byte) *Source {
	return &Source{window: data, size: len(data)}
}

// Err returns the first read error, or nil.
func (s *Source) Err() error {
	return s.readErr
}

// readBytes returns the n bytes at offset, or nil if they are out of bounds or the read fails. Later reads do not
// overwrite the result.
func (s *Source) readBytes(offset, n int) []byte {
	if offset < 0 || n < 0 || offset > s.size || n > s.size-offset {
		return nil
	}
	if offset < s.windowOffset || offset+n > s.windowOffset+len(s.window) {
		window := make([]byte, min(max(n, windowSize), s.size-offset))
		if s.readFull(window, offset) != nil {
			return nil
		}
		s.window = window
		s.windowOffset = offset
	}
	return s.window[offset-s.windowOffset:][:n:n]
}

// readBuffered returns all buffered bytes from offset on, which are at least n, or nil if n bytes are unavailable.
func (s *Source) readBuffered(offset, n int) []byte {
	if s.readBytes(offset, n) == nil {
		return nil
	}
	return s.window[offset-s.windowOffset:]
}

// readFull fills buffer with the bytes at offset. The range must be within the file.
func (s *Source) readFull(buffer []byte, offset int) error {
	if s.readErr != nil || len(buffer) == 0 {
		return s.readErr
	}
	if s.reader == nil {
		copy(buffer, s.window[offset:])
		return nil
	}
	n, err := s.reader.ReadAt(buffer, int64(offset))
	if n == len(buffer) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	s.readErr = err
	return s.readErr
}

// ReadAt implements io.ReaderAt for the libraries that parse their own headers.
func (s *Source) ReadAt(buffer []byte, offset int64) (int, error) {
	n := copy(buffer, s.readBytes(int(offset), min(len(buffer), s.size-int(offset))))
	if n < len(buffer) {
		return n, io.EOF
	}
	return len(buffer), nil
}

func (s *Source) newReader() io.Reader {
	return io.NewSectionReader(s, 0, int64(s.size))
}

// ReadAll reads the whole file into a buffer from allocate, with extraCapacity unused bytes after the data.
func (s *Source) ReadAll(allocate func(int) []byte, extraCapacity int) ([]byte, error) {
	data := allocate(s.size + extraCapacity)[:s.size]
	return data, s.readFull(data, 0)
}
