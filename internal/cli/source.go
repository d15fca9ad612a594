package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"aftersave/internal/source"
)

// ReconcileSource is `aftersave source reconcile`.
type ReconcileSource struct {
	Client
	AllowDeletes bool `env:"-" help:"Delete the products that the view lacks, even over --source-max-deletes."`
	NoWait       bool `help:"Return once the jobs are queued."`
}

// Run requests a reconcile and, without --no-wait, polls until it ends. It returns an error if deletes are held.
func (c *ReconcileSource) Run(ctx context.Context, streams Streams) error {
	var receipt struct{ Request int64 }
	body := map[string]bool{"allow_deletes": c.AllowDeletes}
	if err := c.CallJSON(ctx, http.MethodPost, "/source/reconcile", body, &receipt); err != nil || c.NoWait {
		return err
	}
	last, err := c.waitForReconcile(ctx, streams, receipt.Request)
	if err != nil {
		return err
	}
	fmt.Fprintf(streams.Out, "Reconciled in %v: %d created, %d updated, %d unchanged, %d deleted, %d rejected.\n",
		last.FinishedAt.Sub(last.StartedAt).Round(time.Millisecond),
		last.Created, last.Updated, last.Unchanged, last.Deleted, last.Rejected)
	if last.Rejected > 0 {
		fmt.Fprintln(streams.Out, "To list the rejected rows: aftersave source validate")
	}
	if last.HeldDeleteCount > 0 {
		return source.NewHeldDeletesError(last.HeldDeleteCount)
	}
	return nil
}

func (c *ReconcileSource) waitForReconcile(
	ctx context.Context, streams Streams, request int64,
) (*source.Reconcile, error) {
	// A reported error may predate a repair of the view, which the next attempt of the job finds.
	const errorGracePeriod = 3 * time.Second
	startTime := time.Now()
	progress := newProgressBar(streams, "Reconciling", -1)
	for {
		var status source.Status
		if err := c.CallJSON(ctx, http.MethodGet, "/source?limit=1", nil, &status); err != nil {
			return nil, err
		}
		switch last := status.LastReconcile; {
		case last != nil && last.Request >= request:
			return last, progress.Finish()
		case status.IsPaused:
			return nil, fmt.Errorf("the reconcile is paused; to run it: aftersave jobs resume %s", source.SyncKind)
		case status.Error != "" && time.Since(startTime) > errorGracePeriod:
			return nil, fmt.Errorf("the reconcile is queued, but %s", status.Error)
		}
		if running := status.Reconcile; running != nil {
			_ = progress.Set64(running.Created + running.Updated + running.Unchanged + running.Rejected)
		}
		time.Sleep(min(20*time.Millisecond+time.Since(startTime)/20, time.Second))
	}
}

// PrintSourceReport prints the result of `aftersave source validate`, and returns an error if it has a finding.
func PrintSourceReport(streams Streams, report source.Report) error {
	for _, finding := range report.Findings {
		fmt.Fprintln(streams.Out, finding.Message)
	}
	for _, row := range report.Rejected {
		for _, rowError := range row.Errors {
			fmt.Fprintf(streams.Out, "row %q: %s\n", row.Key, rowError)
		}
	}
	if omittedCount := report.RejectedCount - int64(len(report.Rejected)); omittedCount > 0 {
		fmt.Fprintf(streams.Out, "and %d more rejected rows\n", omittedCount)
	}
	if len(report.Columns) > 0 {
		fmt.Fprintf(streams.Out, "%s has %s, with the columns %s.\n",
			report.View, english.Plural(int(report.RowCount), "row", ""), strings.Join(report.Columns, ", "))
	}
	if len(report.Findings) == 0 && report.RejectedCount == 0 {
		_, err := fmt.Fprintln(streams.Out, "No problem found.")
		return err
	}
	return fmt.Errorf("found %s with the view, and %s", english.Plural(len(report.Findings), "problem", ""),
		english.Plural(int(report.RejectedCount), "rejected row", ""))
}
