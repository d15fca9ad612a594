package subscriptionio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

// Options configures an import.
type Options struct {
	DryRun   bool   `help:"Only report what would happen."`
	OptOuts  bool   `help:"Every address in the file has unsubscribed."`
	Encoding string `placeholder:"NAME" help:"Character encoding of a file that is not UTF-8, such as cp949."`
	// A header may contain a comma, so kong must not split the value.
	MapColumn []string `sep:"none" placeholder:"COLUMN=FIELD" help:"Read a column as a field, or leave it out with COLUMN=ignore. Repeatable."`
}

// importRun holds the state of one import.
type importRun struct {
	*Service
	Options
	finder   *productFinder
	synonyms *synonyms
	mappings []spreadsheet.Mapping
	layout   *layout
	summary  Summary

	// These slices buffer rows until the next flushBatch.
	blocked    []subscription.BlockedAddress
	requests   []subscription.Request
	rowNumbers []int // This has the row number of each element of requests.
}

// Import adds a file's subscriptions and opt-outs. It deletes no subscription or opt-out, so it is idempotent.
// If the file is unreadable or ambiguous, it stores nothing and returns validation.Errors.
func (s *Service) Import(ctx context.Context, file io.ReaderAt, size int64, options Options) (Summary, error) {
	names, err := loadSynonyms()
	if err != nil {
		return Summary{}, err
	}
	mappings, err := spreadsheet.ParseMappings(options.MapColumn, listFieldNames())
	if err != nil {
		return Summary{}, err
	}
	run := &importRun{
		Service:  s,
		Options:  options,
		finder:   newProductFinder(s.catalog),
		synonyms: names,
		mappings: mappings,
		summary:  Summary{DryRun: options.DryRun, Errors: []RejectedRow{}, Secrets: map[string]string{}},
	}
	// The first pass stores nothing. Opt-outs have a pass of their own, so that they apply to earlier rows too.
	for _, handleRow := range []rowHandler{run.validateRow, run.collectOptOut, run.collectSubscription} {
		if err := run.runPass(ctx, file, size, handleRow); err != nil {
			return Summary{}, err
		}
	}
	run.summary.Ignored = run.layout.ignoredHeaders
	slices.SortStableFunc(run.summary.Errors, func(a, b RejectedRow) int { return cmp.Compare(a.Row, b.Row) })
	return run.summary, nil
}

// rowHandler processes one row in a pass over the file. Its error aborts the import.
type rowHandler func(context.Context, spreadsheet.Row) error

func (run *importRun) runPass(ctx context.Context, file io.ReaderAt, size int64, handleRow rowHandler) error {
	options := spreadsheet.Options{Encoding: run.Encoding, IsColumnName: run.isKnownHeader}
	reader, err := spreadsheet.Open(file, size, options)
	if err != nil {
		return wrapReadError(err)
	}
	defer reader.Close()
	if len(reader.OtherSheets) > 0 {
		args := validation.Args{"Sheets": fmt.Sprintf("%q", reader.OtherSheets)}
		return newFileError(validation.CodeSubscriptionSheetsUnread, args)
	}
	run.layout, err = buildLayout(reader.Header, run.synonyms, run.mappings, run.OptOuts)
	if err != nil {
		return err
	}
	for {
		row, err := reader.ReadRow()
		if errors.Is(err, io.EOF) {
			return run.flushBatch(ctx)
		}
		if err != nil {
			return wrapReadError(err)
		}
		if err := handleRow(ctx, row); err != nil {
			return err
		}
		if len(run.blocked)+len(run.requests) < subscription.MaxBatchSize {
			continue
		}
		if err := run.flushBatch(ctx); err != nil {
			return err
		}
	}
}

func (run *importRun) isKnownHeader(header string) bool {
	_, isField := run.synonyms.findField(header)
	return isField || slices.ContainsFunc(run.mappings, func(mapping spreadsheet.Mapping) bool {
		return mapping.MatchesHeader(header)
	})
}

// flushBatch stores the buffered opt-outs and subscriptions, unless this is a dry run, and counts their results.
func (run *importRun) flushBatch(ctx context.Context) error {
	if !run.DryRun {
		if err := run.blocklist.BlockAddresses(ctx, run.blocked); err != nil {
			return fmt.Errorf("store opt-outs: %w", err)
		}
	}
	results, err := run.registry.SubscribeAll(ctx, run.requests, run.DryRun)
	if err != nil {
		return fmt.Errorf("store subscriptions: %w", err)
	}
	for i, result := range results {
		switch {
		case errors.Is(result.Err, subscription.ErrOptedOut):
			run.summary.Skipped++
		case result.Err != nil:
			err = errors.Join(err, run.summary.rejectRow(run.rowNumbers[i], result.Err))
		case !result.Created:
			run.summary.Existing++
		default:
			run.summary.Created++
			isSecretGenerated := result.Subscription.Secret != run.requests[i].Secret
			if isSecretGenerated && !run.DryRun {
				run.summary.Secrets[result.Subscription.WebhookURL] = result.Subscription.Secret
			}
		}
	}
	run.blocked = nil
	run.requests = nil
	run.rowNumbers = nil
	return err
}
