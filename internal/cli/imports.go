package cli

import (
	"context"
	"fmt"
	"net/http"
	"text/tabwriter"
	"time"

	"aftersave/internal/catalogio"
	"aftersave/internal/web/api"
)

// Imports holds the subcommands of `aftersave imports`.
type Imports struct {
	List    importsList    `cmd:"" default:"withargs" help:"List the last 20 imports."`
	Show    importsShow    `cmd:"" help:"Print the report of an import."`
	Confirm importsConfirm `cmd:"" help:"Apply a finished dry run."`
	Cancel  importsCancel  `cmd:"" help:"Stop one import. What it has saved remains."`
	Undo    importsUndo    `cmd:"" help:"Revert an import, except for what has been edited since."`
}

type importsList struct{ Client }

// Run prints one line for each import.
func (c *importsList) Run(ctx context.Context, streams Streams) error {
	var page api.Page[catalogio.Report]
	if err := c.CallJSON(ctx, http.MethodGet, "/imports", nil, &page); err != nil {
		return err
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tSTARTED\tCREATED\tUPDATED\tREFUSED\tFILE")
	for _, report := range page.Items {
		state := string(report.State)
		if report.Waiting != "" {
			state = report.Waiting
		}
		if report.DryRun {
			state += " (dry run)"
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%d\t%d\t%s\n", report.ID, state,
			report.StartedAt.UTC().Format(time.RFC3339), report.Created, report.Updated, report.Refused,
			replaceControlCharacters(report.Filename))
	}
	return table.Flush()
}

// importSelection holds the arguments of the subcommands that act on one import.
type importSelection struct {
	importReporter
	ID int64 `arg:"" help:"The import's id."`
}

// sendRequest calls the import's route that has suffix, and returns the report in the response.
func (c *importSelection) sendRequest(ctx context.Context, method, suffix string) (report catalogio.Report, err error) {
	err = c.CallJSON(ctx, method, fmt.Sprint("/imports/", c.ID, suffix), nil, &report)
	return report, err
}

// runAction posts to the import's route that has suffix, waits until the import has ended, and prints its report.
func (c *importSelection) runAction(ctx context.Context, streams Streams, suffix string) (catalogio.Report, error) {
	report, err := c.sendRequest(ctx, http.MethodPost, suffix)
	if err != nil {
		return report, err
	}
	report, err = c.waitForRows(ctx, streams, report)
	if err != nil {
		return report, err
	}
	return report, c.printReport(ctx, streams, report)
}

type importsShow struct{ importSelection }

// Run prints the report as it is now.
func (c *importsShow) Run(ctx context.Context, streams Streams) error {
	report, err := c.sendRequest(ctx, http.MethodGet, "")
	if err != nil {
		return err
	}
	return c.printReport(ctx, streams, report)
}

type importsConfirm struct{ importSelection }

// Run returns an error where `aftersave import` does.
func (c *importsConfirm) Run(ctx context.Context, streams Streams) error {
	report, err := c.runAction(ctx, streams, "/confirm")
	if err != nil {
		return err
	}
	return checkImportOutcome(report)
}

type importsCancel struct{ importSelection }

// Run prints what the import had saved.
func (c *importsCancel) Run(ctx context.Context, streams Streams) error {
	_, err := c.runAction(ctx, streams, "/cancel")
	return err
}

type importsUndo struct{ importSelection }

// Run returns an error if the undo did not finish.
func (c *importsUndo) Run(ctx context.Context, streams Streams) error {
	report, err := c.runAction(ctx, streams, "/undo")
	if err == nil && report.State != catalogio.StateUndone {
		return fmt.Errorf("the undo of import %d did not finish; its state is %s", c.ID, report.State)
	}
	return err
}
