package catalogio

import (
	"context"
	"fmt"
	"os"
	"time"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/database"
	"aftersave/jobs"
)

// ExpireKind is the periodic job kind that runs DeleteExpiredImports.
const ExpireKind = "import.expire"

const reportRetention = 30 * 24 * time.Hour

// DeleteExpiredImports deletes the chunks of expired dry runs and interrupted uploads, abandoned temporary files,
// and the reports that are older than reportRetention.
func (im *Importer) DeleteExpiredImports(ctx context.Context, _ *jobs.Job) error {
	spreadsheet.RemoveStaleTempFiles(os.TempDir())
	now := im.db.Now()
	reportCutoff := now.Add(-reportRetention)
	chunkCutoff := now.Add(-confirmTimeout - time.Hour)
	records, err := im.readRunningRecords(ctx, reportCutoff)
	if err != nil {
		return err
	}
	if _, err := im.markFailedImports(ctx, records); err != nil {
		return err
	}
	for table, cutoff := range map[string]database.Time{
		chunksTable:  chunkCutoff,
		matchesTable: chunkCutoff,
		filesTable:   chunkCutoff,
		changesTable: reportCutoff,
		errorsTable:  reportCutoff,
		resultsTable: reportCutoff,
	} {
		if err := im.deleteChunkRows(ctx, table, cutoff); err != nil {
			return fmt.Errorf("delete expired rows of %s: %w", table, err)
		}
	}
	if err := im.deleteSharedNames(ctx, reportCutoff); err != nil {
		return fmt.Errorf("delete expired shared names: %w", err)
	}
	if err := im.deleteRecords(ctx, reportCutoff); err != nil {
		return fmt.Errorf("delete expired imports: %w", err)
	}
	return nil
}
