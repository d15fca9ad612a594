package monitor

import (
	"context"
	"encoding/json"
	"fmt"

	"aftersave/internal/database"
)

func writeSamples(ctx context.Context, tx *database.Tx, samples map[resolution]sample) error {
	var rows database.Rows
	for interval, s := range samples {
		encoded, err := json.Marshal(s)
		if err != nil {
			return fmt.Errorf("encode sample: %w", err)
		}
		rows = append(rows, []any{interval.getWidthSeconds(), int64(s.takenAt), s.processID, string(encoded)})
	}
	return tx.Upsert(ctx, "aftersave_samples (seconds, taken_at, process, sample)", "sample = new.sample", rows)
}

func pruneSamples(ctx context.Context, tx *database.Tx, now database.Time) error {
	for _, interval := range []resolution{getRecentResolution(), getHourResolution(), getDayResolution()} {
		_, err := tx.ExecContext(
			ctx,
			"DELETE FROM aftersave_samples WHERE seconds = ? AND taken_at < ?",
			interval.getWidthSeconds(),
			int64(interval.getRetentionCutoff(now)),
		)
		if err != nil {
			return fmt.Errorf("prune samples: %w", err)
		}
	}
	return nil
}

// readSamples returns the retained samples of all processes at resolution interval, in ascending time order.
func readSamples(ctx context.Context, db *database.DB, interval resolution, now database.Time) ([]sample, error) {
	const query = `SELECT process, taken_at, sample FROM aftersave_samples
		WHERE seconds = ? AND taken_at > ? ORDER BY taken_at`
	var rows []struct {
		ProcessID int64         `db:"process"`
		TakenAt   database.Time `db:"taken_at"`
		Encoded   []byte        `db:"sample"`
	}
	err := db.SelectContext(ctx, &rows, query, interval.getWidthSeconds(), int64(interval.getRetentionCutoff(now)))
	if err != nil {
		return nil, fmt.Errorf("read samples: %w", err)
	}
	samples := make([]sample, len(rows))
	for i, row := range rows {
		samples[i] = sample{processID: row.ProcessID, takenAt: row.TakenAt}
		if err := json.Unmarshal(row.Encoded, &samples[i]); err != nil {
			return nil, fmt.Errorf("decode sample of process %d: %w", row.ProcessID, err)
		}
	}
	return samples, nil
}
