// Package storage stores original images and their thumbnails in a directory or an S3 bucket.
// A file is written once and never modified, and nothing refers to its name until it is durable.
package storage

import (
	"context"
	"fmt"
	"sync"

	"aftersave/internal/database"
)

// Options are the flags that select the storage.
type Options struct {
	Storage      string `name:"storage" placeholder:"URL" help:"Where images are stored: a directory, or s3://BUCKET/PREFIX. By default the directory images under --data."`
	AdoptStorage string `name:"adopt-storage" placeholder:"STAMP" help:"Accept storage that was rejected as not this database's. The error message contains the stamp."`
}

// Store is the image storage. It is safe for concurrent use, also by several processes.
type Store struct {
	backend     backend
	db          *database.DB
	signingKey  []byte
	copyBuffers sync.Pool
}

// Open opens the image storage of db. It fails unless that is the storage that the other processes of db use.
// Each database has its own subdirectory, so that its clean-up never deletes another database's files.
func Open(ctx context.Context, options Options, dataDirectory string, db *database.DB) (*Store, error) {
	backend, err := openBackend(ctx, options.Storage, dataDirectory, db.Identity())
	if err != nil {
		return nil, fmt.Errorf("--storage: %w", err)
	}
	store := &Store{
		backend:     backend,
		db:          db,
		signingKey:  db.DeriveKey("links to originals"),
		copyBuffers: sync.Pool{New: func() any { return new(copyBuffer) }},
	}
	if err := store.registerStamp(ctx, options.AdoptStorage); err != nil {
		return nil, fmt.Errorf("--storage: %w", err)
	}
	return store, nil
}

// String returns the location of the storage, without credentials.
func (s *Store) String() string { return s.backend.String() }

func (s *Store) writeSetting(ctx context.Context, name, value string) error {
	return s.db.Write(ctx, func(tx *database.Tx) error { return tx.SetSetting(ctx, name, value) })
}
