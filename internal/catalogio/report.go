package catalogio

import (
	"context"
	"slices"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// State is the processing state of an import.
type State string

// An import that has saved all its chunks is Done, even if it rejected rows.
const (
	StateRunning State = "running"
	StateDone    State = "done"
	StateFailed  State = "failed"
	// An import in StateCancelled keeps what it had saved, or what its undo had reverted.
	StateCancelled State = "cancelled"
	StateUndoing   State = "undoing"
	StateUndone    State = "undone"

	// stateStoring is the state while the upload is parsed. Reports exclude imports in this state.
	stateStoring State = "storing"
)

// IsActive reports whether an import in state s has work left for its job.
func (s State) IsActive() bool { return s == StateRunning || s == StateUndoing }

// These are the values of Report.Waiting.
const (
	// WaitingPaused means that the jobs of ImportKind are paused.
	WaitingPaused = "paused"
	// WaitingQueued means that an earlier import has not finished, or that no worker has started this one.
	WaitingQueued = "queued"
)

// ErrNotFound is returned for the id of an unknown or expired import.
var ErrNotFound = validation.New(validation.CodeImportNotFound, nil)

// Report is an import's progress and result. In a dry run the counts are the predicted outcomes.
type Report struct {
	ID        int64         `json:"id"`
	State     State         `json:"state" enum:"running,done,failed,cancelled,undoing,undone"`
	Waiting   string        `json:"waiting,omitempty" enum:"paused,queued" doc:"Why it makes no progress."`
	DryRun    bool          `json:"dry_run"`
	StartedAt database.Time `json:"started_at"`
	Done      int           `json:"done" doc:"How many of total have been processed."`
	Counts
	Errors     []RowError `json:"errors" doc:"The rejected rows and the conflicts, about 1,000 at a time, or why the whole import failed."`
	NextCursor int        `json:"next_cursor,omitempty" doc:"Pass as cursor for more errors."`

	Changes       []ProductChange `json:"changes" doc:"The first 50 created or updated products, once the import has ended."`
	ChangesCursor int             `json:"changes_cursor,omitempty" doc:"Pass as cursor to /imports/{id}/changes for more."`

	Undo *UndoCounts `json:"undo,omitempty" doc:"Present once an undo has started."`
	// CanRemap is true if RemapColumns accepts the import.
	CanRemap bool `json:"-"`

	Summary
	ImageReport
}

// CountProcessed returns Done or, once an undo has started, the number of products that it has processed.
func (r Report) CountProcessed() int {
	if r.Undo != nil {
		return r.Undo.Reverted + r.Undo.Kept
	}
	return r.Done
}

// Counts holds the number of products with each outcome.
type Counts struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Refused   int `json:"refused"`
	Conflicts int `json:"conflicts" doc:"Edited cells that were not applied, because the catalogue changed them too."`
}

// Summary is the result of parsing the file.
type Summary struct {
	Filename string       `json:"filename"`
	Notify   bool         `json:"notify"`
	Format   string       `json:"format" doc:"plain, woocommerce, shopify, cafe24 or aftersave; empty if the file could not be read."`
	Total    int          `json:"total" doc:"Products and rejected rows in the file."`
	Warnings []string     `json:"warnings"`
	Columns  []Column     `json:"columns"`
	Preview  []PreviewRow `json:"preview" doc:"The first products, as they were parsed."`
}

// RowError is the reason why a row was rejected, or why one of its cells was not applied.
type RowError struct {
	Row      int    `json:"row" doc:"As a spreadsheet numbers it; 0 stands for the whole file."`
	Column   string `json:"column" doc:"As the file names it; empty for the whole row."`
	Message  string `json:"message"`
	Conflict bool   `json:"conflict,omitempty" doc:"Only this cell was skipped; the row's other edits apply."`
	Undo     bool   `json:"undo,omitempty" doc:"The undo left something of this row's product as it is."`
}

// Column maps a header in the file to the field that it is imported as.
type Column struct {
	Header string `json:"header"`
	Field  string `json:"field" doc:"Empty if the column is not imported."`

	Selector   string   `json:"selector" doc:"The column's name in map_column."`
	Samples    []string `json:"samples,omitempty" doc:"Its first three distinct values."`
	Mapped     bool     `json:"mapped,omitempty" doc:"map_column named the column."`
	Unresolved bool     `json:"unresolved,omitempty" doc:"The import stopped because this column must be mapped."`
}

// PreviewRow is one parsed product. A field that is absent from the file is empty.
type PreviewRow struct {
	Row        int      `json:"row"`
	ExternalID string   `json:"external_id"`
	SKU        string   `json:"sku"`
	Name       string   `json:"name"`
	Price      string   `json:"price"`
	Stock      string   `json:"stock"`
	Category   string   `json:"category"`
	Status     string   `json:"status"`
	Tags       []string `json:"tags,omitempty"`
	Images     []string `json:"image_urls,omitempty"`
}

func (r *row) buildPreview() PreviewRow {
	return PreviewRow{
		Row:        r.number,
		ExternalID: r.cells[externalID],
		SKU:        r.cells[sku],
		Name:       r.cells[name],
		Price:      r.cells[price],
		Stock:      r.cells[stock],
		Category:   r.cells[category],
		Status:     r.cells[status],
		Tags:       splitList(r.cells[tags]),
		Images:     strings.FieldsFunc(r.cells[images], func(r rune) bool { return r == '\n' }),
	}
}

// findHeader returns the header of the first column that maps to fieldName, or fieldName if there is none.
func findHeader(columns []Column, fieldName string) string {
	index := slices.IndexFunc(columns, func(c Column) bool { return c.Field == fieldName })
	if index < 0 || fieldName == "" {
		return fieldName
	}
	return columns[index].Header
}

// ReadReport returns the import with that id and one page of its errors. The cursor is 0 or a previous NextCursor.
func (im *Importer) ReadReport(ctx context.Context, id int64, cursor int) (Report, error) {
	stored, err := im.readRecord(ctx, id)
	if err != nil {
		return Report{}, err
	}
	records := []importRecord{*stored}
	if err := im.applyJobStates(ctx, records); err != nil {
		return Report{}, err
	}
	record := &records[0]
	if cursor > 0 {
		// Only the first page has the failure of the whole import and the image report.
		record.Errors = record.Errors[:0]
	} else if !record.State.IsActive() {
		record.Changes, record.ChangesCursor, err = im.readChangePage(ctx, id, 0, reportedChangeCount)
		if err != nil {
			return Report{}, err
		}
		if err := im.addImageReport(ctx, &record.Report); err != nil {
			return Report{}, err
		}
	}
	if err := im.appendRowErrors(ctx, record, cursor); err != nil {
		return Report{}, err
	}
	return record.Report, nil
}

// ListRecentReports returns the reports of the latest 20 imports, newest first, without row errors, changes
// and image reports.
func (im *Importer) ListRecentReports(ctx context.Context) ([]Report, error) {
	records, err := im.readRecentRecords(ctx)
	if err != nil {
		return nil, err
	}
	if err := im.applyJobStates(ctx, records); err != nil {
		return nil, err
	}
	reports := make([]Report, len(records))
	for i := range records {
		reports[i] = records[i].Report
	}
	return reports, nil
}
