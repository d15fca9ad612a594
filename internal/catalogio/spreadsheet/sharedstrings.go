package spreadsheet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
)

const (
	maxSharedStrings = 16 << 20
	// maxCachedBytes is the size of the prefix of the table that stays in memory. Frequently repeated strings,
	// such as categories, occur early.
	maxCachedBytes = 4 << 20
)

// sharedStrings stores a workbook's shared string table in a temporary file, using 4 bytes of memory per string.
type sharedStrings struct {
	file         *TempFile
	endOffsets   []uint32
	cachedPrefix []byte
}

func (s *sharedStrings) loadTable(tokens *tokenizer) error {
	file, err := NewTempFile()
	if err != nil {
		return err
	}
	s.file = file
	out := bufio.NewWriterSize(s.file, 64<<10)
	for end := 0; len(s.endOffsets) < maxSharedStrings; {
		_, err := tokens.seekElement("si")
		if errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil {
			return err
		}
		text, err := tokens.readValue("si")
		if err != nil {
			return err
		}
		if _, err := out.WriteString(text); err != nil {
			return err
		}
		end += len(text)
		if end <= maxCachedBytes {
			s.cachedPrefix = append(s.cachedPrefix, text...)
		}
		s.endOffsets = append(s.endOffsets, uint32(end))
	}
	return newLimitError("it has more than %d different texts", maxSharedStrings)
}

func (s *sharedStrings) getString(reference string) (string, error) {
	index, err := strconv.Atoi(reference)
	if err != nil || index < 0 || index >= len(s.endOffsets) {
		return "", fmt.Errorf("its text number %.20q is missing", reference)
	}
	var start uint32
	end := s.endOffsets[index]
	if index > 0 {
		start = s.endOffsets[index-1]
	}
	if int(end) <= len(s.cachedPrefix) {
		return string(s.cachedPrefix[start:end]), nil
	}
	text := make([]byte, end-start)
	_, err = s.file.ReadAt(text, int64(start))
	return string(text), err
}

func (s *sharedStrings) close() error {
	if s.file == nil {
		return nil
	}
	file := s.file
	s.file = nil
	return file.Close()
}
