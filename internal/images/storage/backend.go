package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// backend stores files on a filesystem or in S3. A key has the form DIRECTORY/NAME. The errors of its file
// methods match ErrUnavailable or ErrNotFound, except that an error of writeContent is returned unchanged.
type backend interface {
	// initialize prepares the backend for createFile. Until it is called, the backend modifies nothing.
	initialize() error
	// createFile durably stores the output of writeContent under an unused key. On failure it leaves no file.
	createFile(ctx context.Context, key string, writeContent func(*os.File) error) error
	// replaceFile is like createFile, for a key that other processes may be reading or writing.
	replaceFile(ctx context.Context, key string, writeContent func(*os.File) error) error
	openFile(ctx context.Context, key string) (*os.File, error)
	// readAt fills buffer from offset. It returns ErrNotFound if the file is too short.
	readAt(ctx context.Context, key string, buffer []byte, offset int64) error
	// removeFile also succeeds if the file does not exist.
	removeFile(ctx context.Context, key string) error
	listDirectory(ctx context.Context, directory string) iter.Seq2[fileInfo, error]
	fmt.Stringer
}

type fileInfo struct {
	name       string
	size       int64
	modifiedAt time.Time
}

// openBackend opens the subdirectory databaseID of location, which is the value of --storage.
func openBackend(ctx context.Context, location, dataDirectory, databaseID string) (backend, error) {
	scheme, path, isURL := strings.Cut(location, "://")
	switch {
	case !isURL:
		return openFilesystemBackend(cmp.Or(location, filepath.Join(dataDirectory, "images")), databaseID)
	case scheme == "file":
		return openFilesystemBackend(path, databaseID)
	case scheme == "s3":
		return openS3Backend(ctx, location, databaseID, dataDirectory)
	}
	return nil, errors.New("expected a directory or s3://BUCKET/PREFIX")
}
