package cli

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"aftersave/internal/images"
	"aftersave/internal/ops/consistency"
	"aftersave/jobs"
	"aftersave/product"
)

// Check is `aftersave check`.
type Check struct {
	Client
	Fix bool `help:"Repair the drift, wait for that, and check again. Nobody is notified."`
}

// Run returns an error if there is drift or, with --fix, if drift remains after the repair.
func (c *Check) Run(ctx context.Context, streams Streams) error {
	drift, err := c.runCheck(ctx, streams, c.Fix)
	switch {
	case err != nil || drift == 0:
		return err
	case !c.Fix:
		return fmt.Errorf("found drift in %s; to repair it: aftersave check --fix", formatDriftCount(drift))
	}
	fmt.Fprintf(streams.Out, "Repairing %s, then checking again.\n", formatDriftCount(drift))
	if err := c.waitForRepairs(ctx, streams); err != nil {
		return err
	}
	drift, err = c.runCheck(ctx, streams, false)
	if err != nil || drift == 0 {
		return err
	}
	return fmt.Errorf("drift is left in %s; a lost original must be restored or uploaded again, and "+
		"every process needs the same thumbnail flags", formatDriftCount(drift))
}

// runCheck requests every page of one consistency check, prints the findings, and returns the drift count.
func (c *Check) runCheck(ctx context.Context, streams Streams, fix bool) (drift int, err error) {
	const steps = 1000
	progress := newProgressBar(streams, "Checking", steps)
	total := consistency.Report{Drift: map[string]int{}, NextCursor: new("")}
	for total.NextCursor != nil {
		var report consistency.Report
		request := consistency.Request{Fix: fix, Cursor: *total.NextCursor}
		if err := c.CallJSON(ctx, http.MethodPost, "/checks", request, &report); err != nil {
			return 0, err
		}
		for area, count := range report.Drift {
			total.Drift[area] += count
			drift += count
		}
		findingCount := min(len(report.Findings), consistency.MaxFindings-len(total.Findings))
		total.Findings = append(total.Findings, report.Findings[:findingCount]...)
		total.Images += report.Images
		total.FailedImages += report.FailedImages
		total.RetryingImages += report.RetryingImages
		total.NextCursor = report.NextCursor
		_ = progress.Set(int(report.Progress * steps))
	}
	for _, finding := range total.Findings {
		fmt.Fprintf(streams.Out, "%s: %s\n", finding.Area, finding.Message)
	}
	if omittedCount := drift - len(total.Findings); omittedCount > 0 {
		fmt.Fprintf(streams.Out, "and %d more\n", omittedCount)
	}
	if total.FailedImages > 0 {
		fmt.Fprintf(
			streams.Out, "Images marked failed: %d. To try them again: aftersave images retry\n", total.FailedImages,
		)
	}
	if total.RetryingImages > 0 {
		fmt.Fprintf(streams.Out, "Images whose download is being retried: %d.\n", total.RetryingImages)
	}
	summary := "No drift"
	if drift > 0 {
		summary = fmt.Sprintf(
			"Drift: %d in thumbnails, %d in search, %d in counts",
			total.Drift[consistency.AreaThumbnails],
			total.Drift[consistency.AreaSearch],
			total.Drift[consistency.AreaCounts],
		)
	}
	_, err = fmt.Fprintf(streams.Out, "%s. Images checked: %d.\n", summary, total.Images)
	return drift, err
}

func (c *Check) waitForRepairs(ctx context.Context, streams Streams) error {
	progress := newProgressBar(streams, "Repairing", -1)
	for pollInterval := 20 * time.Millisecond; ; pollInterval = min(2*pollInterval, time.Second) {
		var stats jobs.Stats
		if err := c.CallJSON(ctx, http.MethodGet, "/queues", nil, &stats); err != nil {
			return err
		}
		var pendingTotal int64
		for _, kind := range stats.Queues {
			if kind.Name != images.RebuildKind && kind.Name != product.RecountKind {
				continue
			}
			pending := kind.Sources[jobs.SourceRebuild].CountPending()
			pendingTotal += pending
			if pending > 0 && kind.Paused {
				return fmt.Errorf("repairs are queued, but paused; to run them: aftersave jobs resume %s", kind.Name)
			}
		}
		if pendingTotal == 0 {
			return progress.Finish()
		}
		progress.Describe(fmt.Sprintf("Repairing, jobs left: %d", pendingTotal))
		time.Sleep(pollInterval)
	}
}

func formatDriftCount(count int) string {
	if count == 1 {
		return "1 place"
	}
	return fmt.Sprintf("%d places", count)
}
