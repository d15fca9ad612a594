package source

import (
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/source/outbox"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/latency"
)

// These errors are returned by a process that lacks the flags.
var (
	ErrNotConfigured = validation.New(validation.CodeSourceNotConfigured, nil)
	ErrNoView        = validation.New(validation.CodeSourceViewMissing, nil)
)

// Summary holds the figures of the outbox and the view, which are the same in every process.
type Summary struct {
	View            string       `json:"view" doc:"Empty if the outbox serves only the shop's own jobs."`
	Outbox          OutboxStatus `json:"outbox"`
	RejectedCount   int64        `json:"rejected_count" doc:"Rows of the view that could not be saved."`
	HeldDeleteCount int64        `json:"held_deletes" doc:"Products that the view lacks, kept until a reconcile with allow_deletes."`
	Error           string       `json:"error,omitempty" doc:"Why the view cannot be read. Nothing is saved or deleted meanwhile."`
	IsPaused        bool         `json:"paused" doc:"True after aftersave jobs pause source.sync."`
	IsLoaded        bool         `json:"loaded" doc:"False until the first load has ended."`
	Columns         []string     `json:"columns" nullable:"false" doc:"The columns that are read. Their fields belong to the shop."`
	IgnoredColumns  []string     `json:"ignored_columns" nullable:"false" doc:"The columns that are named as no field is."`
	Reconcile       *Reconcile   `json:"running_reconcile"`
	LastReconcile   *Reconcile   `json:"last_reconcile"`
}

// OutboxStatus describes the committed rows of the outbox.
type OutboxStatus struct {
	Length          int64          `json:"length" doc:"Rows that wait."`
	OldestCreatedAt *database.Time `json:"oldest_created_at" format:"date-time"`
	OldestAgeMS     float64        `json:"oldest_age_ms"`
	RejectedCount   int64          `json:"rejected_count" doc:"Rows that stay in the outbox with an error."`
}

// Status is a Summary with one page of the rejected rows.
type Status struct {
	Summary
	Rejected           []RejectedRow       `json:"rejected" nullable:"false" doc:"In order of key."`
	NextCursor         *string             `json:"next_cursor" doc:"Pass it as cursor to get the next page of rejected."`
	RejectedOutboxRows []RejectedOutboxRow `json:"rejected_outbox_rows" nullable:"false" doc:"The oldest, up to limit."`
}

// RejectedRow is a row of the view that could not be saved. Its product, if it has one, keeps its previous values.
type RejectedRow struct {
	Key        string        `json:"external_id"`
	Errors     []RowError    `json:"errors" nullable:"false"`
	RejectedAt database.Time `json:"rejected_at" format:"date-time"`
}

// RejectedOutboxRow is a row of the outbox that could not be processed.
type RejectedOutboxRow struct {
	ID        int64         `json:"id"`
	Kind      string        `json:"kind"`
	RecordKey string        `json:"record_key"`
	GroupKey  string        `json:"group_key"`
	Error     string        `json:"error"`
	CreatedAt database.Time `json:"created_at" format:"date-time"`
}

// ReadSummary returns ErrNotConfigured if the receiver is nil.
func (s *Service) ReadSummary(ctx context.Context) (Summary, error) {
	if s == nil {
		return Summary{}, ErrNotConfigured
	}
	stats, err := outbox.ReadStats(ctx, s.db)
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{
		Outbox:         OutboxStatus{Length: stats.Length, RejectedCount: stats.RejectedCount},
		Columns:        []string{},
		IgnoredColumns: []string{},
	}
	if stats.Length > 0 {
		summary.Outbox.OldestCreatedAt = &stats.OldestCreatedAt
		summary.Outbox.OldestAgeMS = latency.ConvertToMilliseconds(max(s.db.Now().Sub(stats.OldestCreatedAt), 0))
	}
	if !s.HasView() {
		return summary, nil
	}
	return summary, s.addViewState(ctx, &summary)
}

func (s *Service) addViewState(ctx context.Context, summary *Summary) error {
	stored, err := readState(ctx, s.db)
	if err != nil {
		return err
	}
	summary.IsPaused, err = s.queue.IsPaused(ctx, SyncKind)
	if err != nil {
		return err
	}
	summary.View = s.view.GetName().String()
	summary.Error = stored.Error
	summary.IsLoaded = stored.IsLoaded
	summary.Columns = append(summary.Columns, stored.Columns...)
	summary.IgnoredColumns = append(summary.IgnoredColumns, stored.IgnoredColumns...)
	summary.LastReconcile = stored.Last
	if stored.Last != nil {
		summary.HeldDeleteCount = stored.Last.HeldDeleteCount
	}
	if stored.Current != nil {
		summary.Reconcile = &stored.Current.Reconcile
	}
	if stored.hasRejections {
		summary.RejectedCount, err = countRejections(ctx, s.db)
	}
	return err
}

// ReadStatus returns the status with up to limit rejected rows. The cursor is empty, or a Status.NextCursor.
func (s *Service) ReadStatus(ctx context.Context, cursor string, limit int) (Status, error) {
	summary, err := s.ReadSummary(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Summary: summary, Rejected: []RejectedRow{}, RejectedOutboxRows: []RejectedOutboxRow{}}
	outboxRows, err := outbox.ReadRows(ctx, s.db, outbox.QueueRejected, 0, limit)
	if err != nil {
		return Status{}, err
	}
	for _, row := range outboxRows {
		status.RejectedOutboxRows = append(status.RejectedOutboxRows, RejectedOutboxRow{
			ID:        row.ID,
			Kind:      row.Kind,
			RecordKey: row.RecordKey,
			GroupKey:  row.GroupKey,
			Error:     row.Error,
			CreatedAt: row.CreatedAt,
		})
	}
	if !s.HasView() {
		return status, nil
	}
	return status, s.addRejectedRows(ctx, &status, cursor, limit)
}

func (s *Service) addRejectedRows(ctx context.Context, status *Status, cursor string, limit int) error {
	// The cursor is the first key of its page, which is never the lowest key, and so is never empty.
	firstKey, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil {
		return validation.NewFieldError("cursor", validation.CodeInvalidCursor, nil)
	}
	rejections, err := listRejectionsFrom(ctx, s.db, string(firstKey), limit+1)
	if err != nil {
		return err
	}
	if len(rejections) > limit {
		status.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(rejections[limit].Key)))
		rejections = rejections[:limit]
	}
	for _, stored := range rejections {
		row := RejectedRow{Key: strings.ToValidUTF8(stored.Key, "?"), RejectedAt: stored.RejectedAt}
		if err := json.Unmarshal([]byte(stored.Errors), &row.Errors); err != nil {
			return fmt.Errorf("decode the errors of source row %q: %w", stored.Key, err)
		}
		status.Rejected = append(status.Rejected, row)
	}
	return nil
}

// RequestReconcile asks for a reconcile that starts after this call, and returns the number of the request.
// It has been served when Summary.LastReconcile has at least that number.
func (s *Service) RequestReconcile(ctx context.Context, allowDeletes bool) (request int64, err error) {
	if !s.HasView() {
		return 0, ErrNoView
	}
	err = s.db.Write(ctx, func(tx *database.Tx) (err error) {
		request, err = writeReconcileRequest(ctx, tx, allowDeletes)
		s.queue.Enqueue(tx, jobs.Request{Kind: SyncKind, Source: jobs.SourceSchedule})
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("request a reconcile: %w", err)
	}
	return request, nil
}

// NewHeldDeletesError returns the error that reports heldCount held deletes, with its fix.
func NewHeldDeletesError(heldCount int64) *validation.Error {
	return validation.New(validation.CodeSourceDeletesHeld, validation.Args{"Count": heldCount})
}
