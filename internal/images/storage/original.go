package storage

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/validation"
)

// MaxBytes is the maximum size of an original.
const MaxBytes = 50 << 20

// copyBuffer combines the 4 KB reads of a multipart reader, which avoids most write system calls.
type copyBuffer [256 << 10]byte

// Upload describes a stored original.
type Upload struct {
	ID    string
	MIME  string
	Bytes int64
	// Digest detects whether a repeated request contains the same file. It is not a cryptographic hash.
	Digest string
}

// PutOriginal streams an image from r into the storage under a new id. On success the file is durable; on
// failure no file remains.
func (s *Store) PutOriginal(ctx context.Context, r io.Reader) (Upload, error) {
	return s.putOriginal(ctx, NewID(), r, s.backend.createFile)
}

// PutDownloaded is like PutOriginal for an existing image id, and atomically replaces any earlier file.
func (s *Store) PutDownloaded(ctx context.Context, id string, r io.Reader) (Upload, error) {
	return s.putOriginal(ctx, id, r, s.backend.replaceFile)
}

func (s *Store) putOriginal(
	ctx context.Context, id string, r io.Reader, putFile func(context.Context, string, func(*os.File) error) error,
) (Upload, error) {
	key, err := buildFileKey(id, "")
	if err != nil {
		return Upload{}, err
	}
	upload := Upload{ID: id}
	err = putFile(ctx, key, func(file *os.File) error {
		if err := s.copyUpload(file, r, &upload); err != nil {
			return err
		}
		info, err := thumbnail.InspectImage(file, upload.Bytes)
		if _, isFilesystemError := errors.AsType[*fs.PathError](err); isFilesystemError {
			return wrapUnavailable(err)
		}
		upload.MIME = info.MIMEType
		return err
	})
	if err != nil {
		return Upload{}, err
	}
	return upload, nil
}

// copyUpload copies r to file, and sets upload.Bytes and upload.Digest.
func (s *Store) copyUpload(file *os.File, r io.Reader, upload *Upload) error {
	buffer := s.copyBuffers.Get().(*copyBuffer)
	defer s.copyBuffers.Put(buffer)
	digest := xxh3.New()
	for {
		chunk, isEOF, err := readChunk(r, buffer[:])
		if err != nil {
			return validation.New(validation.CodeImageFileIncomplete, validation.Args{"Cause": err})
		}
		upload.Bytes += int64(len(chunk))
		if upload.Bytes > MaxBytes {
			return ErrTooLarge
		}
		_, _ = digest.Write(chunk) // Writing to a hash never fails.
		if _, err := file.Write(chunk); err != nil {
			return wrapUnavailable(err)
		}
		if isEOF {
			break
		}
	}
	if upload.Bytes == 0 {
		return ErrEmpty
	}
	sum := digest.Sum128().Bytes()
	upload.Digest = hex.EncodeToString(sum[:])
	return nil
}

// readChunk reads from r until buffer is full or r ends. It replaces io.ReadFull, which returns
// io.ErrUnexpectedEOF both for a short last chunk and for an interrupted connection.
func readChunk(r io.Reader, buffer []byte) (chunk []byte, isEOF bool, err error) {
	length := 0
	for length < len(buffer) {
		byteCount, err := r.Read(buffer[length:])
		length += byteCount
		if err == io.EOF {
			return buffer[:length], true, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
	return buffer, false, nil
}

// Original is the open file of an original image. The caller must close it.
type Original struct {
	*os.File
	Size int64
}

// OpenOriginal opens the unmodified file that was uploaded or downloaded for the image id.
func (s *Store) OpenOriginal(ctx context.Context, id string) (Original, error) {
	key, err := buildFileKey(id, "")
	if err != nil {
		return Original{}, err
	}
	file, err := s.backend.openFile(ctx, key)
	if err != nil {
		return Original{}, err
	}
	info, err := file.Stat()
	if err != nil {
		return Original{}, wrapUnavailable(errors.Join(err, file.Close()))
	}
	return Original{File: file, Size: info.Size()}, nil
}

// RemoveOriginal deletes the original of a rejected save. Do not call it if the save may have committed; the clean-up
// job handles that case.
func (s *Store) RemoveOriginal(ctx context.Context, id string) error {
	return s.RemoveFile(ctx, File{ImageID: id})
}
