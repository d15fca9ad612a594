// Package payload stores the string keys and the data of the shop's jobs, and runs the jobs of one key in order.
//
// The id of a payload is the key of its job. Of the payloads that share a kind and key, only the head has a job.
// The transaction that ends that job enqueues the next. Every change to a key's payloads first locks the key's row.
package payload

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"aftersave/internal/database"
	"aftersave/jobs"
)

// These values of Payload.KeyHash belong to no key.
const (
	unorderedHash = 0
	// failedHash takes a failed job out of its key's sequence, so that the later jobs run.
	failedHash = 1
)

var (
	// ErrNotFound reports a job that has no payload, because it has been cancelled.
	ErrNotFound = errors.New("the job's payload no longer exists")
	// ErrKeyBusy reports that a failed job was retried while another job of its key is pending.
	ErrKeyBusy = errors.New("waiting for another job of the same key")
)

// Payload is the input of one job.
type Payload struct {
	ID   int64  `db:"id"`
	Kind string `db:"kind"`
	// Key is empty for a job that needs no order, unless IsMergeable is set.
	Key     string `db:"job_key"`
	KeyHash int64  `db:"key_hash"`
	// Data is JSON, or empty.
	Data      []byte        `db:"data"`
	Source    jobs.Source   `db:"source"`
	RequestID string        `db:"request_id"`
	DueAt     database.Time `db:"due_at"`
	// IsMergeable lets a later mergeable payload of the same key replace Data, until the job starts.
	IsMergeable bool `db:"mergeable"`
}

func (p Payload) computeKeyHash() int64 {
	digest := sha256.Sum256([]byte(p.Kind + "\x00" + p.Key))
	// The set bit keeps the result apart from unorderedHash and failedHash.
	return int64(binary.BigEndian.Uint64(digest[:])) | 2
}

// Store is safe for concurrent use.
type Store struct {
	db           *database.DB
	queue        *jobs.Queue
	readBatcher  *database.Batcher[int64, *Payload]
	startBatcher *database.Batcher[Payload, *Payload]
}

// NewStore returns a Store that enqueues its jobs in queue.
func NewStore(db *database.DB, queue *jobs.Queue) *Store {
	readBatch := func(ctx context.Context, ids []int64) ([]*Payload, error) { return readPayloads(ctx, db, ids) }
	return &Store{
		db:           db,
		queue:        queue,
		readBatcher:  database.NewBatcher(readBatch),
		startBatcher: database.NewWriteBatcher(db, startPayloads),
	}
}

// LoadForJob returns the payload of job, whose data no longer changes afterwards.
func (s *Store) LoadForJob(ctx context.Context, job *jobs.Job) (*Payload, error) {
	payload, err := s.readBatcher.Do(ctx, job.Key)
	if err == nil && payload == nil {
		// A proxy can send a plain SELECT to a replica that lacks the row. Only the primary serves a transaction.
		payload, err = s.startBatcher.Do(ctx, Payload{ID: job.Key})
	}
	if err == nil && payload != nil && (payload.IsMergeable || payload.KeyHash == failedHash) {
		payload, err = s.startBatcher.Do(ctx, *payload)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("load payload %d: %w", job.Key, err)
	case payload == nil:
		return nil, ErrNotFound
	case payload.KeyHash == failedHash:
		return nil, ErrKeyBusy
	}
	return payload, nil
}

// startPayloads ends the merging into each of payloads, and makes a failed one the head of its key if that has none.
// It returns their stored state. A payload of which only the id is known is left unchanged.
func startPayloads(ctx context.Context, tx *database.Tx, payloads []Payload) ([]*Payload, error) {
	ids := make([]int64, len(payloads))
	var keyHashes []int64
	for i, payload := range payloads {
		ids[i] = payload.ID
		if payload.KeyHash != unorderedHash {
			keyHashes = append(keyHashes, payload.computeKeyHash())
		}
	}
	headIDs, err := lockKeys(ctx, tx, keyHashes)
	if err != nil {
		return nil, err
	}
	for _, payload := range payloads {
		keyHash := payload.computeKeyHash()
		headID, isLocked := headIDs[keyHash]
		if !isLocked || headID != 0 && headID != payload.ID {
			continue
		}
		headIDs[keyHash] = payload.ID
		if err := markStarted(ctx, tx, payload.ID, keyHash); err != nil {
			return nil, err
		}
	}
	if err := writeHeads(ctx, tx, headIDs); err != nil {
		return nil, err
	}
	return readPayloads(ctx, tx, ids)
}

func (s *Store) enqueueJob(tx *database.Tx, payload Payload) {
	s.queue.Enqueue(tx, jobs.Request{
		Kind:       payload.Kind,
		Key:        payload.ID,
		Source:     payload.Source,
		Delay:      payload.DueAt.Sub(s.db.Now()),
		RequestID:  payload.RequestID,
		ExternalID: payload.Key,
	})
}
