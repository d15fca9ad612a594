package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7"
)

// These timeouts end a stalled transfer. A client waits for each write, so its timeout is shorter and grows with
// the size of the file.
const (
	requestTimeout         = 2 * time.Minute
	baseWriteTimeout       = 20 * time.Second
	minWriteBytesPerSecond = 512 << 10
)

const spoolPrefix = "spool-"

// s3Backend stores files in an S3 bucket. Each passes through a spool file, so that an upload is inspected
// before it is sent and no complete file is held in memory.
type s3Backend struct {
	client         *minio.Client
	bucketName     string
	prefix         string
	spoolDirectory string
}

func (b *s3Backend) String() string {
	return fmt.Sprintf("s3://%s/%s at %s", b.bucketName, b.prefix, b.client.EndpointURL().Host)
}

// initialize removes the spool files of processes that were killed between creating and unlinking one.
func (b *s3Backend) initialize() error {
	if err := os.MkdirAll(b.spoolDirectory, 0o750); err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(b.spoolDirectory), spoolPrefix+"[0-9]*")
	for _, name := range names {
		spoolPath := filepath.Join(b.spoolDirectory, name)
		info, err := os.Lstat(spoolPath)
		if err == nil && info.Size() == 0 {
			_ = os.Remove(spoolPath) // The file's own process may unlink it first.
		}
	}
	return err
}

// createSpoolFile returns a file that is already unlinked, so that its content is freed when the process exits.
func (b *s3Backend) createSpoolFile() (*os.File, error) {
	file, err := os.CreateTemp(b.spoolDirectory, spoolPrefix)
	if err != nil {
		return nil, wrapUnavailable(err)
	}
	if err := os.Remove(file.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, wrapUnavailable(errors.Join(err, file.Close()))
	}
	return file, nil
}

func (b *s3Backend) createFile(ctx context.Context, key string, writeContent func(*os.File) error) error {
	file, err := b.createSpoolFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := writeContent(file); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return wrapUnavailable(err)
	}
	timeout := baseWriteTimeout + time.Duration(info.Size()/minWriteBytesPerSecond)*time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Send a single request: an interrupted multipart upload would leave parts that no listing shows.
	// Object Lock requires a checksum. Content-MD5 is the one that every S3 implementation accepts.
	options := minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true}
	content := io.NewSectionReader(file, 0, info.Size())
	_, err = b.client.PutObject(ctx, b.bucketName, b.prefix+key, content, info.Size(), options)
	return wrapUnavailable(err)
}

// replaceFile is the same as createFile, because a PUT request is atomic.
func (b *s3Backend) replaceFile(ctx context.Context, key string, writeContent func(*os.File) error) error {
	return b.createFile(ctx, key, writeContent)
}

func (b *s3Backend) openFile(ctx context.Context, key string) (*os.File, error) {
	file, err := b.createSpoolFile()
	if err != nil {
		return nil, err
	}
	err = b.getObject(ctx, key, minio.GetObjectOptions{}, func(body io.Reader, _ int64) error {
		_, err := io.Copy(io.NewOffsetWriter(file, 0), body)
		return wrapUnavailable(err)
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (b *s3Backend) readAt(ctx context.Context, key string, buffer []byte, offset int64) error {
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+int64(len(buffer))-1); err != nil {
		return err
	}
	return b.getObject(ctx, key, options, func(body io.Reader, length int64) error {
		if length >= 0 && length < int64(len(buffer)) {
			return ErrNotFound
		}
		_, err := io.ReadFull(body, buffer)
		return wrapUnavailable(err)
	})
}

func (b *s3Backend) getObject(
	ctx context.Context, key string, options minio.GetObjectOptions, readBody func(body io.Reader, length int64) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.bucketName, b.prefix+key, options)
	code := minio.ToErrorResponse(err).Code
	if code == minio.NoSuchKey || code == minio.InvalidRange {
		return ErrNotFound
	}
	if code == minio.AccessDenied && b.isKeyAbsent(ctx, key) {
		return ErrNotFound
	}
	if err != nil {
		return wrapUnavailable(err)
	}
	defer body.Close()
	return readBody(body, info.Size)
}

// isKeyAbsent reports whether a listing proves that key does not exist. S3 responds to a GET of a missing key
// with 403 instead of 404 unless the credentials may list the whole bucket.
func (b *s3Backend) isKeyAbsent(ctx context.Context, key string) bool {
	firstKey, err := b.findFirstKey(ctx, key)
	return err == nil && firstKey != b.prefix+key
}

// findFirstKey returns the first full key that starts with keyPrefix, or "" if there is none.
func (b *s3Backend) findFirstKey(ctx context.Context, keyPrefix string) (string, error) {
	options := minio.ListObjectsOptions{Prefix: b.prefix + keyPrefix, MaxKeys: 1}
	for object := range b.client.ListObjectsIter(ctx, b.bucketName, options) {
		return object.Key, object.Err
	}
	return "", ctx.Err()
}

func (b *s3Backend) removeFile(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return wrapUnavailable(b.client.RemoveObject(ctx, b.bucketName, b.prefix+key, minio.RemoveObjectOptions{}))
}

func (b *s3Backend) listDirectory(ctx context.Context, directory string) iter.Seq2[fileInfo, error] {
	return func(yield func(fileInfo, error) bool) {
		options := minio.ListObjectsOptions{Prefix: b.prefix + directory + "/"}
		for object := range b.client.ListObjectsIter(ctx, b.bucketName, options) {
			info := fileInfo{name: path.Base(object.Key), size: object.Size, modifiedAt: object.LastModified}
			if !yield(info, wrapUnavailable(object.Err)) {
				return
			}
		}
		// The library ends a cancelled listing as if it were complete.
		if err := ctx.Err(); err != nil {
			yield(fileInfo{}, err)
		}
	}
}
