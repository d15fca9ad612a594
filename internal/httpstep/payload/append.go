package payload

import (
	"context"
	"slices"

	"aftersave/internal/database"
)

// Append stores payloads in order, and enqueues those that are the head of their key. For each of payloads,
// it returns the ID and the DueAt of the stored payload, which is an earlier one after a merge.
func (s *Store) Append(ctx context.Context, tx *database.Tx, payloads []Payload) ([]Payload, error) {
	payloads = slices.Clone(payloads)
	var keyHashes, mergeableHashes []int64
	for i := range payloads {
		payload := &payloads[i]
		if payload.Key != "" || payload.IsMergeable {
			payload.KeyHash = payload.computeKeyHash()
			keyHashes = append(keyHashes, payload.KeyHash)
		}
		if payload.IsMergeable {
			mergeableHashes = append(mergeableHashes, payload.KeyHash)
		}
	}
	headIDs, err := lockKeys(ctx, tx, keyHashes)
	if err != nil {
		return nil, err
	}
	mergeTargets, err := readMergeable(ctx, tx, mergeableHashes)
	if err != nil {
		return nil, err
	}
	destinations, added := mergePayloads(payloads, mergeTargets)
	for _, target := range mergeTargets {
		if target.ID == 0 || len(target.Data) == 0 {
			continue
		}
		if err := replaceData(ctx, tx, target); err != nil {
			return nil, err
		}
	}
	if err := insertPayloads(ctx, tx, added); err != nil {
		return nil, err
	}
	for _, payload := range added {
		if headIDs[payload.KeyHash] != 0 {
			continue
		}
		s.enqueueJob(tx, *payload)
		if payload.KeyHash != unorderedHash {
			headIDs[payload.KeyHash] = payload.ID
		}
	}
	stored := make([]Payload, len(destinations))
	for i, destination := range destinations {
		stored[i] = Payload{ID: destination.ID, DueAt: destination.DueAt}
	}
	return stored, writeHeads(ctx, tx, headIDs)
}

// mergePayloads merges each mergeable payload into the one that mergeTargets has for its key hash, or else adds it to
// mergeTargets. It returns the destination of each of payloads, and those that need a row.
func mergePayloads(payloads []Payload, mergeTargets map[int64]*Payload) (destinations, added []*Payload) {
	for i := range payloads {
		payload := &payloads[i]
		target := mergeTargets[payload.KeyHash]
		if payload.IsMergeable && target != nil {
			if len(payload.Data) > 0 {
				target.Data = payload.Data
			}
			destinations = append(destinations, target)
			continue
		}
		if payload.IsMergeable {
			mergeTargets[payload.KeyHash] = payload
		}
		destinations = append(destinations, payload)
		added = append(added, payload)
	}
	return destinations, added
}
