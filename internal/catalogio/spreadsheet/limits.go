package spreadsheet

import (
	"archive/zip"
	"fmt"
	"io"
)

// These limits prevent a small archive from consuming excessive memory, disk space or CPU time.
const (
	maxDirectoryBytes    = 4 << 20  // This limits the ZIP central directory.
	maxStreamedPartBytes = 2 << 30  // This limits the uncompressed size of a worksheet or the shared strings.
	maxLoadedPartBytes   = 32 << 20 // This limits the uncompressed size of any other part.
	maxTokenBytes        = 2 << 20  // This limits one XML tag or text node.
	maxXMLDepth          = 64
	maxSheets            = 1000
	maxMergedCells       = 1 << 20
	maxRelationships     = 10_000
	maxStyles            = 1 << 17 // This is twice Excel's limit.
)

// A workbook's budget grows with its file size. Spreadsheet programs write under 30 uncompressed bytes
// and under 10 XML tokens and attributes for each byte of the file.
const (
	minUncompressedBytes         = 256 << 20
	uncompressedBytesPerFileByte = 200
	minTokens                    = 2 << 20
	tokensPerFileByte            = 50
	// Work that is not parsing is converted to tokens at these rates.
	sharedStringBytesPerToken = 64
	columnsPerToken           = 32
)

// limitError reports a workbook that exceeds a limit, as opposed to a corrupt one.
type limitError string

func (e limitError) Error() string { return string(e) }

func newLimitError(format string, args ...any) error { return limitError(fmt.Sprintf(format, args...)) }

const errCompressionRatio = limitError("it unpacks to far more than a spreadsheet of its size")

// readBudget holds the bytes and tokens that remain for one workbook. A part that is read twice is charged twice.
type readBudget struct {
	uncompressedBytes int64
	tokens            int64
}

func newReadBudget(fileSize int64) *readBudget {
	uncompressedBytes := max(minUncompressedBytes, uncompressedBytesPerFileByte*fileSize)
	return &readBudget{
		uncompressedBytes: min(uncompressedBytes, 2*maxStreamedPartBytes),
		tokens:            minTokens + tokensPerFileByte*fileSize,
	}
}

func (b *readBudget) consumeTokens(count int) error {
	b.tokens -= int64(count)
	if b.tokens < 0 {
		return errCompressionRatio
	}
	return nil
}

// openArchive stops reading at maxDirectoryBytes, because archive/zip keeps every entry in memory.
func openArchive(file io.ReaderAt, size int64) (*zip.Reader, error) {
	limited := &limitedReaderAt{file: file, remainingBytes: maxDirectoryBytes}
	archive, err := zip.NewReader(limited, size)
	limited.isUnlimited = true
	return archive, err
}

const errTooManyParts = limitError("its list of parts is longer than 4 MB")

type limitedReaderAt struct {
	file           io.ReaderAt
	remainingBytes int
	isUnlimited    bool
}

func (r *limitedReaderAt) ReadAt(buffer []byte, offset int64) (int, error) {
	if !r.isUnlimited {
		r.remainingBytes -= len(buffer)
		if r.remainingBytes < 0 {
			return 0, errTooManyParts
		}
	}
	return r.file.ReadAt(buffer, offset)
}
