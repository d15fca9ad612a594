package storage

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"aftersave/internal/images/thumbnail"
)

// The four thumbnails of a rendition share one file, so they need one sync or one S3 request and become
// visible atomically. The file starts with five big-endian uint32 offsets: the start of each JPEG, and the
// end of the last one.
const (
	offsetLength = 4
	headerLength = offsetLength * (thumbnail.SizeCount + 1)
)

// PutThumbnails durably stores thumbnails and returns the name of the new rendition. The name consists of a
// hash of settings, 8 random characters and a hash of the file's length. Concurrent workers therefore never
// write to the same file, and a directory listing is enough to detect an outdated or truncated one.
func (s *Store) PutThumbnails(ctx context.Context, id, settings string, thumbnails thumbnail.Set) (string, error) {
	end := headerLength
	header := binary.BigEndian.AppendUint32(nil, headerLength)
	for _, jpeg := range thumbnails {
		end += len(jpeg)
		header = binary.BigEndian.AppendUint32(header, uint32(end))
	}
	rendition := hashToTag(settings) + NewID()[:8] + hashLength(int64(end))
	key, err := buildFileKey(id, rendition)
	if err != nil {
		return "", err
	}
	return rendition, s.backend.createFile(ctx, key, func(file *os.File) error {
		for _, part := range append([][]byte{header}, thumbnails[:]...) {
			if _, err := file.Write(part); err != nil {
				return wrapUnavailable(err)
			}
		}
		return nil
	})
}

// MatchesSettings reports whether rendition was stored with settings.
func MatchesSettings(rendition, settings string) bool {
	return strings.HasPrefix(rendition, hashToTag(settings))
}

func hashLength(length int64) string { return hashToTag(strconv.FormatInt(length, 10)) }

// hashToTag returns a 4-character hash of text in the alphabet Shards.
func hashToTag(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base32.NewEncoding(Shards).EncodeToString(sum[:])[:4]
}

// ReadThumbnail returns one JPEG of rendition. The sizeIndex 0 is the largest. It returns ErrNotFound for a
// truncated or corrupt file.
func (s *Store) ReadThumbnail(ctx context.Context, id, rendition string, sizeIndex int) ([]byte, error) {
	key, err := buildFileKey(id, rendition)
	if err != nil || rendition == "" || sizeIndex < 0 || sizeIndex >= thumbnail.SizeCount {
		return nil, ErrNotFound
	}
	var header [headerLength]byte
	if err := s.backend.readAt(ctx, key, header[:], 0); err != nil {
		return nil, err
	}
	start := binary.BigEndian.Uint32(header[offsetLength*sizeIndex:])
	end := binary.BigEndian.Uint32(header[offsetLength*(sizeIndex+1):])
	if binary.BigEndian.Uint32(header[:]) != headerLength || end <= start || end-start > MaxBytes {
		return nil, ErrNotFound
	}
	jpeg := make([]byte, end-start)
	if err := s.backend.readAt(ctx, key, jpeg, int64(start)); err != nil {
		return nil, err
	}
	return jpeg, nil
}
