package source

import (
	"slices"
	"time"

	"aftersave/internal/database"
)

// heldRecheckInterval is the interval of reconciles while deletes are held, so that the alert ends soon after
// the view is repaired.
const heldRecheckInterval = time.Minute

// state is what the SyncKind job keeps between its attempts. It is stored as JSON.
type state struct {
	// View and Columns describe the view at its last successful read.
	View           string   `json:"view"`
	Columns        []string `json:"columns"`
	IgnoredColumns []string `json:"ignored_columns"`
	// IsLoaded is false until the first reconcile has ended.
	IsLoaded bool `json:"loaded"`
	// Error is the English reason why the view cannot be read, or empty.
	Error string `json:"error"`
	// HasUnverifiedDeletes is true if outbox rows named missing products while the view seemed emptied or swapped.
	HasUnverifiedDeletes bool `json:"unverified_deletes"`

	Current *progress  `json:"current"`
	Last    *Reconcile `json:"last"`
}

// stateRow is the only row of aftersave_source_state.
type stateRow struct {
	state
	// revision increases with each commit of the job. See checkFence.
	revision int64
	// lastRequest is the number of the last request for a reconcile, and allowDeletesRequest that of
	// the last one with allow_deletes.
	lastRequest         int64
	allowDeletesRequest int64
	hasRejections       bool
}

// Reconcile describes one comparison of the whole view with the products.
type Reconcile struct {
	Request    int64          `json:"request" doc:"It serves the requests up to this number."`
	StartedAt  database.Time  `json:"started_at" format:"date-time"`
	FinishedAt *database.Time `json:"finished_at" format:"date-time" doc:"Null while it runs."`
	Counts
	HeldDeleteCount int64 `json:"held_deletes" doc:"Products that the view lacks, kept because of --source-max-deletes."`
}

// Counts holds the outcomes of a number of keys.
type Counts struct {
	Created   int64 `json:"created"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	Deleted   int64 `json:"deleted"`
	Rejected  int64 `json:"rejected"`
}

func (c *Counts) addCounts(other Counts) {
	c.Created += other.Created
	c.Updated += other.Updated
	c.Unchanged += other.Unchanged
	c.Deleted += other.Deleted
	c.Rejected += other.Rejected
}

func (s *state) matchesLayout(layout *layout) bool {
	return s.View == layout.viewName && slices.Equal(s.Columns, layout.listColumnNames()) &&
		slices.Equal(s.IgnoredColumns, layout.ignoredColumns)
}

// getServedRequest returns the number of the last request for which a reconcile has ended.
func (s *state) getServedRequest() int64 {
	if s.Last == nil {
		return 0
	}
	return s.Last.Request
}

// isReconcileDue reports whether a reconcile should start. An interval of 0 turns off only the periodic ones.
func (r *stateRow) isReconcileDue(now database.Time, interval time.Duration) bool {
	if r.Last == nil || r.lastRequest > r.Last.Request {
		return true
	}
	age := now.Sub(*r.Last.FinishedAt)
	if interval > 0 && age >= interval {
		return true
	}
	if r.Last.HeldDeleteCount > 0 {
		return age >= heldRecheckInterval
	}
	return r.HasUnverifiedDeletes
}
