package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/catalogio"
	"aftersave/internal/web/api"
)

// importReporter is embedded in each command that prints the report of an import.
type importReporter struct {
	Client
	JSON    bool `help:"Print the report as JSON."`
	Changes bool `help:"List every changed product, with its old and new values, instead of the first ones."`
}

// Import holds the arguments of the `aftersave import` command.
type Import struct {
	importReporter
	catalogio.Request
	File   string `arg:"" help:"CSV, TSV, xlsx or JSON Lines, or an export of WooCommerce, Shopify or Cafe24. - is standard input."`
	NoWait bool   `help:"Return once the server has stored the file."`
}

// Run uploads the file and prints the report. It returns an error if a row was rejected or a cell had a conflict.
// Interrupting the command after the upload does not stop the import.
func (c *Import) Run(ctx context.Context, streams Streams) error {
	report, err := c.runImport(ctx, streams)
	if err != nil {
		return err
	}
	if err := c.printReport(ctx, streams, report); err != nil {
		return err
	}
	return checkImportOutcome(report)
}

func checkImportOutcome(report catalogio.Report) error {
	switch {
	case report.State == catalogio.StateFailed:
		return errors.New(replaceControlCharacters(report.Errors[0].Message))
	case report.State == catalogio.StateCancelled:
		return fmt.Errorf("import %d was cancelled", report.ID)
	case report.Refused > 0:
		return fmt.Errorf("refused %d of %d rows", report.Refused, report.Total)
	case report.Conflicts > 0:
		return fmt.Errorf("%d edited cells were in conflict with the catalogue and were not applied", report.Conflicts)
	}
	return nil
}

func (c *importReporter) printReport(ctx context.Context, streams Streams, report catalogio.Report) error {
	if err := c.readRemainingErrors(ctx, &report); err != nil {
		return err
	}
	if c.Changes {
		if err := c.readRemainingChanges(ctx, &report); err != nil {
			return err
		}
	}
	if c.JSON {
		return json.NewEncoder(streams.Out).Encode(report)
	}
	return printImportReport(streams.Out, report, c.Changes)
}

// readRemainingChanges appends all further pages of changes to report.Changes.
func (c *importReporter) readRemainingChanges(ctx context.Context, report *catalogio.Report) error {
	if report.ChangesCursor == 0 {
		return nil
	}
	for cursor := new(strconv.Itoa(report.ChangesCursor)); cursor != nil; {
		var page api.Page[catalogio.ProductChange]
		path := fmt.Sprintf("/imports/%d/changes?cursor=%s", report.ID, *cursor)
		if err := c.CallJSON(ctx, http.MethodGet, path, nil, &page); err != nil {
			return err
		}
		report.Changes = append(report.Changes, page.Items...)
		cursor = page.NextCursor
	}
	report.ChangesCursor = 0
	return nil
}

// runImport uploads the file and, unless NoWait is set, waits for the result.
func (c *Import) runImport(ctx context.Context, streams Streams) (catalogio.Report, error) {
	var report catalogio.Report
	// The server has another working directory. It resolves any other relative path in its --source-image-dir.
	if info, err := os.Stat(c.ImageBase); err == nil && info.IsDir() {
		c.ImageBase, err = filepath.Abs(c.ImageBase)
		if err != nil {
			return report, err
		}
	}
	err := c.uploadFile(ctx, streams, "/imports?"+c.EncodeForm().Encode(), c.File, &report)
	if err != nil || c.NoWait {
		return report, err
	}
	report, err = c.waitForRows(ctx, streams, report)
	if err != nil || c.DryRun {
		return report, err
	}
	return c.waitForImages(ctx, report)
}

// readRemainingErrors appends all further pages of errors to report.Errors.
func (c *importReporter) readRemainingErrors(ctx context.Context, report *catalogio.Report) error {
	for report.NextCursor != 0 {
		var page catalogio.Report
		path := fmt.Sprintf("/imports/%d?cursor=%d", report.ID, report.NextCursor)
		if err := c.CallJSON(ctx, http.MethodGet, path, nil, &page); err != nil {
			return err
		}
		report.Errors = append(report.Errors, page.Errors...)
		report.NextCursor = page.NextCursor
	}
	return nil
}

// waitForRows polls the report until the import is no longer active. It retries connection errors and 5xx
// responses for up to retryTimeout, because the import resumes after a server restart.
func (c *importReporter) waitForRows(
	ctx context.Context, streams Streams, report catalogio.Report,
) (catalogio.Report, error) {
	const retryTimeout = time.Minute
	if !report.State.IsActive() {
		return report, nil
	}
	label := "Importing"
	if report.DryRun {
		label = "Checking "
	}
	total := report.Total
	if report.Undo != nil {
		label = "Undoing  "
		total = report.Created + report.Updated
	}
	progress := newProgressBar(streams, label, int64(max(total, 1)))
	announcedWait := ""
	path := fmt.Sprint("/imports/", report.ID)
	startedAt := time.Now()
	lastResponseAt := startedAt
	for report.State.IsActive() {
		// Every import is queued for a moment.
		if report.Waiting != "" && report.Waiting != announcedWait && time.Since(startedAt) > time.Second {
			announcedWait = report.Waiting
			fmt.Fprintln(streams.Err, describeActiveImport(report))
		}
		time.Sleep(min(5*time.Millisecond+time.Since(startedAt)/20, 200*time.Millisecond))
		var latest catalogio.Report
		err := c.CallJSON(ctx, http.MethodGet, path, nil, &latest)
		problem, hasResponse := errors.AsType[*huma.ErrorModel](err)
		isClientError := hasResponse && problem.Status < http.StatusInternalServerError
		switch {
		case err == nil:
			report = latest
			lastResponseAt = time.Now()
			_ = progress.Set(report.CountProcessed())
		case ctx.Err() != nil || isClientError || time.Since(lastResponseAt) > retryTimeout:
			return report, fmt.Errorf("%w; the import continues in the server; `aftersave imports cancel %d` stops it",
				err, report.ID)
		}
	}
	_ = progress.Finish()
	return report, nil
}

// waitForImages waits up to timeout for the first download attempt of each image, so that the report lists the
// failures. It does not wait for retries, or if more than maxPendingImages are pending.
func (c *Import) waitForImages(ctx context.Context, report catalogio.Report) (catalogio.Report, error) {
	const (
		maxPendingImages = 200
		timeout          = 10 * time.Second
		pollInterval     = 50 * time.Millisecond
	)
	deadline := time.Now().Add(timeout)
	for report.ImagesPending > 0 && report.ImagesPending <= maxPendingImages && time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		var latest catalogio.Report
		if err := c.CallJSON(ctx, http.MethodGet, fmt.Sprint("/imports/", report.ID), nil, &latest); err != nil {
			return report, fmt.Errorf("read the images of import %d, whose rows are saved: %w", report.ID, err)
		}
		report = latest
	}
	return report, nil
}
