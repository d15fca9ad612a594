package storage

import (
	"context"
	"iter"
	"strings"
	"time"
)

// File describes one stored file.
type File struct {
	ImageID string
	// Rendition is empty for an original.
	Rendition  string
	ModifiedAt time.Time
	// IsComplete is false for an empty original, and for a thumbnail file whose length differs from the one in
	// its name.
	IsComplete bool
}

// ListFiles iterates over the files of shard, one of Shards, in unspecified order. It omits files whose names
// this package did not generate.
func (s *Store) ListFiles(ctx context.Context, shard byte) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for info, err := range s.backend.listDirectory(ctx, string(shard)) {
			if err != nil {
				yield(File{}, err)
				return
			}
			id, rendition, _ := strings.Cut(info.name, ".")
			key, err := buildFileKey(id, rendition)
			if err != nil || key != string(shard)+"/"+info.name {
				continue
			}
			isComplete := info.size > 0 && (rendition == "" || strings.HasSuffix(rendition, hashLength(info.size)))
			file := File{ImageID: id, Rendition: rendition, ModifiedAt: info.modifiedAt, IsComplete: isComplete}
			if !yield(file, nil) {
				return
			}
		}
	}
}

// RemoveFile deletes a file that ListFiles returned.
func (s *Store) RemoveFile(ctx context.Context, file File) error {
	key, err := buildFileKey(file.ImageID, file.Rendition)
	if err != nil {
		return err
	}
	return s.backend.removeFile(ctx, key)
}
