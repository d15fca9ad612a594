package thumbnail

import (
	"fmt"
	"io"

	"aftersave/internal/images/thumbnail/decode"
)

// Info holds the metadata from an image's header. Width and Height are the dimensions after orientation is applied, or
// 0 if the header is corrupt.
type Info struct {
	MIMEType      string
	Width, Height int
}

// InspectImage validates an upload of size bytes without decoding its pixels. It returns ErrUnsupported,
// ErrTooLarge or a read error from r. A corrupt file in a supported format passes, and fails when it is decoded.
func InspectImage(r io.ReaderAt, size int64) (Info, error) {
	source := decode.NewSource(r, size)
	header, err := decode.ReadHeader(source)
	if err == nil {
		err = header.CheckScanCount()
	}
	switch {
	case source.Err() != nil:
		return Info{}, fmt.Errorf("read image: %w", source.Err())
	case isRejection(err):
		return Info{}, err
	}
	width, height := header.Orientation.TransformSize(header.Width, header.Height)
	return Info{MIMEType: header.Format.GetMIMEType(), Width: width, Height: height}, nil
}
