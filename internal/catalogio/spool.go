package catalogio

import (
	"bufio"
	"slices"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// maxExpandedBytes limits the size of a file's encoded rows. Decompression and inherited cells can make them
// much larger than the upload.
const maxExpandedBytes = 2 << 30

var errExpandedSizeExceeded = validation.New(validation.CodeImportExpandedTooLarge, nil)

// spool stores rows in a temporary file. It provides random access while it keeps only their offsets in memory.
type spool struct {
	file   *spreadsheet.TempFile
	writer *bufio.Writer
	// offsets holds the start of each row, followed by the end of the last.
	offsets            []int64
	encodeBuffer       []byte
	randomAccessBuffer readBuffer
}

// readBuffer caches the byte range of the spool that was read last.
type readBuffer struct {
	data         []byte
	start        int64
	minReadBytes int64
}

func newSpool() (*spool, error) {
	file, err := spreadsheet.NewTempFile()
	if err != nil {
		return nil, err
	}
	return &spool{
		file:               file,
		writer:             bufio.NewWriterSize(file, 64<<10),
		offsets:            []int64{0},
		randomAccessBuffer: readBuffer{minReadBytes: 4 << 10},
	}, nil
}

func (s *spool) countRows() int { return len(s.offsets) - 1 }

func (s *spool) getSize() int64 { return s.offsets[s.countRows()] }

func (s *spool) appendRow(r *row) error {
	s.encodeBuffer = r.appendEncoded(s.encodeBuffer[:0])
	s.offsets = append(s.offsets, s.getSize()+int64(len(s.encodeBuffer)))
	if s.getSize() > maxExpandedBytes {
		return errExpandedSizeExceeded
	}
	_, err := s.writer.Write(s.encodeBuffer)
	return err
}

// readRow decodes the row at rowIndex into target. It reads ahead, because related rows are usually adjacent.
func (s *spool) readRow(rowIndex int, target *row) error {
	return s.readBufferedRow(&s.randomAccessBuffer, rowIndex, target)
}

func (s *spool) readBufferedRow(buffer *readBuffer, rowIndex int, target *row) error {
	start := s.offsets[rowIndex]
	end := s.offsets[rowIndex+1]
	if start < buffer.start || end > buffer.start+int64(len(buffer.data)) {
		if err := s.writer.Flush(); err != nil {
			return err
		}
		size := int(min(max(end-start, buffer.minReadBytes), s.getSize()-start))
		buffer.start = start
		buffer.data = slices.Grow(buffer.data[:0], size)[:size]
		if _, err := s.file.ReadAt(buffer.data, start); err != nil {
			return err
		}
	}
	_, err := target.decodeNext(buffer.data[start-buffer.start : end-buffer.start])
	return err
}

// forEachRow calls visit for each row in file order. It reuses r between calls.
func (s *spool) forEachRow(visit func(rowIndex int, r *row) error) error {
	var r row
	buffer := readBuffer{minReadBytes: 64 << 10}
	for rowIndex := range s.countRows() {
		if err := s.readBufferedRow(&buffer, rowIndex, &r); err != nil {
			return err
		}
		if err := visit(rowIndex, &r); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) close() error { return s.file.Close() }
