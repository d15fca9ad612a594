package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"aftersave/internal/source"
	"aftersave/latency"
)

// These are the causes of the problems of the outbox and the source view.
const (
	CauseSourceUnreadable latency.Cause = "source_unreadable"
	CauseOutboxLate       latency.Cause = "outbox_late"
	CauseOutboxPaused     latency.Cause = "outbox_paused"
	CauseDeletesHeld      latency.Cause = "source_deletes_held"
	CauseRowsRejected     latency.Cause = "source_rows_rejected"
)

// gaugeFactory declares a gauge, and returns the function that reports its value for given label values.
type gaugeFactory func(name, help string, labels ...string) func(float64, ...string)

// collectSourceMetrics exports nothing from a process that does not read the outbox.
func (m *Monitor) collectSourceMetrics(ctx context.Context, newGauge gaugeFactory) {
	if m.config.ReadSourceSummary == nil {
		return
	}
	summary, err := m.config.ReadSourceSummary(ctx)
	if err != nil {
		return
	}
	outbox := summary.Outbox
	newGauge("outbox_rows", "Committed rows that wait in the outbox.")(float64(outbox.Length))
	newGauge("outbox_oldest_seconds", "Time since the INSERT of the oldest of those rows.")(outbox.OldestAgeMS / 1000)
	newGauge("outbox_rejected_rows", "Rows that stay in the outbox with an error.")(float64(outbox.RejectedCount))
	if summary.View == "" {
		return
	}
	newGauge("source_view_up", "0 while the source view cannot be read.")(convertBoolToFloat(summary.Error == ""))
	newGauge("source_rejected_rows", "Rows of the view that could not be saved.")(float64(summary.RejectedCount))
	newGauge("source_held_deletes", "Products kept although the view lacks them.")(float64(summary.HeldDeleteCount))
	if last := summary.LastReconcile; last != nil {
		setTimestamp := newGauge("source_last_reconcile_timestamp_seconds", "When the last reconcile ended.")
		setTimestamp(float64(last.FinishedAt.UTC().Unix()))
	}
}

// findSourceProblems is a ProblemFinder. A row in the outbox is a save that has no job yet, so the queue's own
// figures cannot show its delay.
func (m *Monitor) findSourceProblems(ctx context.Context) ([]latency.Problem, error) {
	if m.config.ReadSourceSummary == nil {
		return nil, nil
	}
	summary, err := m.config.ReadSourceSummary(ctx)
	if err != nil {
		return nil, err
	}
	var problems []latency.Problem
	switch {
	case summary.Error != "" && !summary.IsPaused:
		problems = append(problems, latency.Problem{
			Cause: CauseSourceUnreadable, Severity: latency.SeverityCritical, Kind: source.SyncKind,
			Waiting: summary.Outbox.Length, Error: summary.Error,
			Sentence: fmt.Sprintf("The shop's saves wait in the outbox, because %s. Repair the view; "+
				"`aftersave source validate` checks it.", summary.Error),
		})
	case summary.Outbox.OldestAgeMS > latency.ConvertToMilliseconds(m.recorder.GetDelayTarget()):
		problems = append(problems, describeLateOutbox(summary))
	}
	if heldCount := summary.HeldDeleteCount; heldCount > 0 {
		problems = append(problems, latency.Problem{
			Cause: CauseDeletesHeld, Severity: latency.SeverityWarning, Waiting: heldCount,
			Sentence: fmt.Sprintf("The source view lacks %d products, which were not deleted: repair the view, or run "+
				"`aftersave source reconcile --allow-deletes`.", heldCount),
		})
	}
	if rejectedCount := summary.RejectedCount + summary.Outbox.RejectedCount; rejectedCount > 0 {
		problems = append(problems, latency.Problem{
			Cause: CauseRowsRejected, Severity: latency.SeverityNotice, Failed: rejectedCount,
			Sentence: fmt.Sprintf("%s of the shop's could not be saved: `GET /source` lists the errors.",
				english.Plural(int(rejectedCount), "row", "")),
		})
	}
	return problems, nil
}

func describeLateOutbox(summary source.Summary) latency.Problem {
	problem := latency.Problem{
		Cause:           CauseOutboxLate,
		Severity:        latency.SeverityCritical,
		Waiting:         summary.Outbox.Length,
		OldestWaitingMS: summary.Outbox.OldestAgeMS,
	}
	age := time.Duration(summary.Outbox.OldestAgeMS * float64(time.Millisecond)).Round(100 * time.Millisecond)
	evidence := fmt.Sprintf("The outbox has %s, and the oldest has waited %v",
		english.Plural(int(summary.Outbox.Length), "row", ""), age)
	if summary.IsPaused {
		problem.Cause = CauseOutboxPaused
		problem.Sentence = evidence + ": run `aftersave jobs resume " + source.SyncKind + "`."
		return problem
	}
	problem.Sentence = evidence + ". If that number does not fall, check that a process with workers has " +
		"--source-view, and run `aftersave source validate` to find a slow lookup."
	return problem
}
