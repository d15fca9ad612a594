package source

import (
	"context"

	"go.uber.org/zap"

	"aftersave/internal/source/shopview"
	"aftersave/product"
)

// minPresentShare is the share of a sample of products below which the view counts as emptied or swapped.
const minPresentShare = 0.1

// permitOutboxDeletes reports whether products that the outbox names, and that the view lacks, may be deleted. While
// the view lacks nearly all products, it leaves them to a reconcile, which applies --source-max-deletes.
func (r *syncRun) permitOutboxDeletes(ctx context.Context) (bool, error) {
	sample, err := r.catalog.SampleExternalKeys(ctx)
	if err != nil {
		return false, err
	}
	missingKeys, err := r.findMissingKeys(ctx, listExternalIDs(sample))
	if err != nil {
		return false, err
	}
	presentCount := len(sample) - len(missingKeys)
	if len(missingKeys) <= minGuardedDeletes || float64(presentCount) >= minPresentShare*float64(len(sample)) {
		return true, nil
	}
	r.log.Warn("the source view lacks most products, so deletes wait for a reconcile", zap.String("view", r.View))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.HasUnverifiedDeletes = true
	return false, nil
}

func listExternalIDs(products []product.ExternalKeys) []string {
	keys := make([]string, len(products))
	for i, p := range products {
		keys[i] = p.ExternalID
	}
	return keys
}

// findMissingKeys returns those of keys that the view does not have, exactly as they are spelled.
func (r *syncRun) findMissingKeys(ctx context.Context, keys []string) ([]string, error) {
	keyColumn := r.layout.getKeyColumn()
	rows, err := r.view.ReadKeys(ctx, []shopview.Column{keyColumn}, shopview.Selection{Column: keyColumn, Values: keys})
	if err != nil {
		return nil, err
	}
	isPresent := make(map[string]bool, len(rows))
	for _, row := range rows {
		isPresent[row[0]] = true
	}
	var missingKeys []string
	for _, key := range keys {
		if !isPresent[key] {
			missingKeys = append(missingKeys, key)
		}
	}
	return missingKeys, nil
}
