package source

import (
	"context"
	"slices"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/source/outbox"
	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/product"
)

const (
	maxReportedRows = 100
	// maxExaminedPerRow is the number of rows that a lookup in a small view may examine for each that it returns:
	// a few joins, and a subquery of up to 20 images.
	maxExaminedPerRow = 50
)

// Report is the result of a validation.
type Report struct {
	View          string        `json:"view"`
	Columns       []string      `json:"columns" nullable:"false" doc:"The columns that are read."`
	RowCount      int64         `json:"row_count" doc:"Distinct keys."`
	Findings      []RowError    `json:"findings" nullable:"false" doc:"What is wrong with the view as a whole."`
	RejectedCount int64         `json:"rejected_count"`
	Rejected      []RejectedRow `json:"rejected" nullable:"false" doc:"The first 100."`
}

// Validator reads a whole view as a first load would, and saves nothing.
type Validator struct {
	DB             *database.DB
	ViewName       shopview.Name
	ImageDirectory imagedir.Directory
	// ValidateInput is Catalog.ValidateInput.
	ValidateInput func(product.Input) error
}

// validationRun is one call of Validator.ValidateView.
type validationRun struct {
	Validator
	view   *shopview.View
	layout *layout
	report Report
	// lastKey and lastGroupKey are the values with which the lookups are measured.
	lastKey      string
	lastGroupKey string
}

// ValidateView runs a validation with the flags of this process.
func (s *Service) ValidateView(ctx context.Context) (Report, error) {
	if !s.HasView() {
		return Report{}, ErrNoView
	}
	validator := Validator{
		DB: s.db, ViewName: s.view.GetName(), ImageDirectory: s.imageDirectory, ValidateInput: s.catalog.ValidateInput,
	}
	return validator.ValidateView(ctx)
}

// ValidateView returns an error only if the database is unavailable. Any other failure is a finding.
func (v Validator) ValidateView(ctx context.Context) (Report, error) {
	run := &validationRun{Validator: v, view: shopview.New(v.DB, v.ViewName)}
	run.report = Report{
		View: v.ViewName.String(), Columns: []string{}, Findings: []RowError{}, Rejected: []RejectedRow{},
	}
	if err := outbox.CheckPrivileges(ctx, v.DB); shopview.IsAccessDenied(err) {
		run.addFinding(validation.CodeOutboxPrivilegeMissing, validation.Args{"Cause": err})
	}
	err := run.checkView(ctx)
	if database.IsUnavailable(err) || ctx.Err() != nil {
		return Report{}, err
	}
	if err != nil {
		run.report.Findings = append(run.report.Findings, listRowErrors(describeViewError(err))...)
	}
	return run.report, nil
}

// addFinding adds a finding, unless the report has an equal one.
func (r *validationRun) addFinding(code validation.Code, args validation.Args) {
	finding := listRowErrors(validation.New(code, args))[0]
	if !slices.Contains(r.report.Findings, finding) {
		r.report.Findings = append(r.report.Findings, finding)
	}
}

func (r *validationRun) checkView(ctx context.Context) error {
	columns, err := r.view.ReadColumns(ctx)
	if err != nil {
		return err
	}
	r.layout = newLayout(r.report.View, columns)
	r.report.Columns = r.layout.listColumnNames()
	r.checkColumns()
	if err := r.layout.checkRequiredColumns(); err != nil {
		return err
	}
	if err := r.checkAllRows(ctx); err != nil {
		return err
	}
	nullCount, err := r.view.CountNullKeys(ctx, r.layout.getKeyColumn())
	switch {
	case err != nil:
		return err
	case nullCount > 0:
		r.addFinding(validation.CodeSourceKeysNull, validation.Args{"Count": nullCount})
	case r.report.RowCount == 0:
		r.addFinding(validation.CodeSourceViewEmpty, nil)
	}
	if err := r.checkLookup(ctx, keyIndex, r.lastKey); err != nil {
		return err
	}
	return r.checkLookup(ctx, r.layout.groupIndex, r.lastGroupKey)
}

func (r *validationRun) checkAllRows(ctx context.Context) error {
	getKey := func(key string) *string { return &key }
	pages := database.ReadPages(nil, getKey, func(afterKey *string) ([]string, error) {
		return r.view.ListKeys(ctx, r.layout.getKeyColumn(), afterKey, keyListSize)
	})
	for keys, err := range pages {
		if err != nil {
			return err
		}
		for batch := range slices.Chunk(keys, batchSize) {
			if err := r.checkRows(ctx, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *validationRun) checkRows(ctx context.Context, keys []string) error {
	selection := shopview.Selection{Column: r.layout.getKeyColumn(), Values: keys, IsRange: true}
	rows, warningNumbers, err := r.view.ReadRowsWithWarnings(ctx, r.layout.columns, selection)
	if isSplittable(err) && len(keys) > 1 {
		if err := r.checkRows(ctx, keys[:len(keys)/2]); err != nil {
			return err
		}
		return r.checkRows(ctx, keys[len(keys)/2:])
	}
	records, err := buildRecords(keys, rows, err)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(warningNumbers, shopview.IsTruncationWarning) {
		r.addFinding(validation.CodeSourceAggregateTruncated, nil)
	}
	files := r.ImageDirectory.Open()
	defer files.Close()
	for i := range records {
		if !records[i].isMissing() {
			r.checkRecord(&records[i], files)
		}
	}
	return nil
}

func (r *validationRun) checkRecord(current *record, files *imagedir.Reader) {
	r.report.RowCount++
	if current.row != nil {
		r.lastKey = current.key
	}
	if current.row != nil && r.layout.groupIndex >= 0 && current.row[r.layout.groupIndex] != "" {
		r.lastGroupKey = current.row[r.layout.groupIndex]
	}
	uploads, imagesErr := r.layout.resolveImages(current.row, files)
	change, err := r.layout.buildChange(current, uploads, imagesErr)
	if err == nil {
		change.Input.ExternalID = product.NewField(current.key)
		err = r.ValidateInput(change.Input)
	}
	if err == nil {
		return
	}
	r.report.RejectedCount++
	if len(r.report.Rejected) < maxReportedRows {
		key := strings.ToValidUTF8(truncateKey(current.key), "?")
		rejected := RejectedRow{Key: key, Errors: listRowErrors(err), RejectedAt: r.DB.Now()}
		r.report.Rejected = append(r.report.Rejected, rejected)
	}
}

// checkLookup reads the rows in which the column at index has value, unless that is empty.
func (r *validationRun) checkLookup(ctx context.Context, index int, value string) error {
	if value == "" {
		return nil
	}
	column := r.layout.columns[index]
	// The job reads only the keys of a group.
	selectedColumns := []shopview.Column{r.layout.getKeyColumn()}
	if index == keyIndex {
		selectedColumns = r.layout.columns
	}
	cost, err := r.view.MeasureLookup(ctx, selectedColumns, shopview.Selection{Column: column, Values: []string{value}})
	if err == nil && cost.ExaminedCount > max(maxExaminedPerRow*cost.ReturnedCount, r.report.RowCount/2) {
		args := validation.Args{"Name": column.Name, "Count": cost.ExaminedCount}
		r.addFinding(validation.CodeSourceLookupScans, args)
	}
	return err
}
