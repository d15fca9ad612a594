package product

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"aftersave/jobs"
)

// idempotencyKeyTTL is the minimum time for which a repeat of a request is recognized.
const idempotencyKeyTTL = 24 * time.Hour

// IdempotencyRecord describes the first request that used an idempotency key. Saves and submitted jobs
// share the keys, and never have the same fingerprint.
type IdempotencyRecord struct {
	Key         string `db:"name"`
	Fingerprint string `db:"fingerprint"`
	// ID is that of the saved product or, for a submitted job, of its payload.
	ID int64 `db:"product_id"`
	// entry is set instead of Key and ID if that request is in the current batch.
	entry *entry
}

// computeFingerprint hashes the content of the change. It is stored, so the hashed bytes must stay the same across
// releases. Uploads contribute their digests, because a repeated request stores its files under new ids.
func (c *Change) computeFingerprint() string {
	parts := []string{fmt.Sprint(c.Op, c.Target, c.AddImages, c.RemoveImages, c.Silent), c.Input.Price.Value.text}
	// A Price has no exported fields, so the JSON of Input lacks its value.
	if c.Input.CompareAtPrice.Given {
		parts = append(parts, c.Input.CompareAtPrice.Value.text)
	}
	for _, upload := range c.Uploads {
		parts = append(parts, upload.Digest)
	}
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	// Encode fails only for an input that validation rejects.
	_ = encoder.Encode(parts)
	_ = encoder.Encode(c.Input)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// listUnloadedReplayIDs returns the ids of the products that set.idempotencyRecords refers to and set lacks.
func (set *workingSet) listUnloadedReplayIDs() []int64 {
	var ids []int64
	for _, record := range set.idempotencyRecords {
		if set.byID[record.ID] == nil {
			ids = append(ids, record.ID)
		}
	}
	return ids
}

// findReplayedEntry returns the entry that the request of record saved, for a change that has the same key.
func (set *workingSet) findReplayedEntry(record IdempotencyRecord, change *validatedChange) (*entry, error) {
	replayed := record.entry
	if replayed == nil {
		replayed = set.byID[record.ID]
	}
	switch {
	case record.Fingerprint != change.fingerprint:
		return nil, ErrIdempotencyKeyReused
	case change.Op == Delete:
		return &entry{current: Product{ID: record.ID, Deleted: true}}, nil
	case replayed == nil || replayed.current.Deleted:
		return nil, ErrIdempotentProductDeleted
	}
	return replayed, nil
}

// PruneIdempotencyKeys is the job step that deletes expired idempotency keys. It reschedules job while more may remain.
func (c *Catalog) PruneIdempotencyKeys(ctx context.Context, job *jobs.Job) error {
	const keysPerAttempt = 500
	deletedCount, err := c.deleteIdempotencyKeys(ctx, c.db.Now().Add(-idempotencyKeyTTL), keysPerAttempt)
	if err != nil {
		return fmt.Errorf("delete expired idempotency keys: %w", err)
	}
	if deletedCount == keysPerAttempt {
		job.Reschedule(0)
	}
	return nil
}
