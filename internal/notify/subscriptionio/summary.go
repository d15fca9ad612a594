package subscriptionio

import "aftersave/internal/validation"

// maxReportedErrors limits the length of Summary.Errors.
const maxReportedErrors = 1000

// Summary is the result of an import, or the predicted result of a dry run.
type Summary struct {
	DryRun   bool              `json:"dry_run"`
	Created  int               `json:"created"`
	Existing int               `json:"existing" doc:"Subscriptions that already existed."`
	OptOuts  int               `json:"opt_outs" doc:"Rows that stop mail to an address."`
	Skipped  int               `json:"skipped" doc:"Rows of people who gave no consent, or have unsubscribed here."`
	Rejected int               `json:"refused"`
	Errors   []RejectedRow     `json:"errors" nullable:"false" doc:"The first 1000."`
	Ignored  []string          `json:"ignored_columns" nullable:"false"`
	Secrets  map[string]string `json:"secrets" doc:"By URL, for new webhook subscriptions whose row had no secret. They are shown only here."`
}

// RejectedRow is one validation error of a row that was not imported.
type RejectedRow struct {
	Row     int    `json:"row"`
	Column  string `json:"column"`
	Message string `json:"message"`
}

// rejectRow records the validation errors in err for the row at rowNumber. If err has none, it is returned.
func (s *Summary) rejectRow(rowNumber int, err error) error {
	fieldErrors := validation.Collect(err)
	if len(fieldErrors) == 0 {
		return err
	}
	s.Rejected++
	reportedCount := min(len(fieldErrors), maxReportedErrors-len(s.Errors))
	for _, fieldError := range fieldErrors[:reportedCount] {
		s.Errors = append(s.Errors, RejectedRow{
			Row:     rowNumber,
			Column:  fieldError.Field,
			Message: fieldError.Localize(validation.English),
		})
	}
	return nil
}
