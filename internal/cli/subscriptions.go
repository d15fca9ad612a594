package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/notify/subscriptionio"
)

// Subscriptions is the `aftersave subscriptions` command.
type Subscriptions struct {
	Import importSubscriptions `cmd:"" help:"Add subscriptions and opt-outs from a file."`
	Export exportSubscriptions `cmd:"" help:"Write opt-outs and active subscriptions to a file."`
}

type importSubscriptions struct {
	Client
	subscriptionio.Options
	File string `arg:"" help:"CSV, TSV or xlsx with the column email or webhook_url. - is standard input."`
}

// Run uploads the file and prints the summary. It returns an error if any row was rejected.
func (c *importSubscriptions) Run(ctx context.Context, streams Streams) error {
	query := url.Values{
		"dry_run":    {strconv.FormatBool(c.DryRun)},
		"opt_outs":   {strconv.FormatBool(c.OptOuts)},
		"encoding":   {c.Encoding},
		"map_column": c.MapColumn,
	}
	var report subscriptionio.Summary
	if err := c.uploadFile(ctx, streams, "/subscriptions/import?"+query.Encode(), c.File, &report); err != nil {
		return err
	}
	if err := printSubscriptionSummary(streams.Out, report); err != nil {
		return err
	}
	if report.Rejected > 0 {
		return fmt.Errorf("refused %d of the rows", report.Rejected)
	}
	return nil
}

func printSubscriptionSummary(writer io.Writer, report subscriptionio.Summary) error {
	out := bufio.NewWriter(writer)
	if len(report.Ignored) > 0 {
		fmt.Fprintln(
			out,
			"warning: columns not imported:",
			replaceControlCharacters(strings.Join(report.Ignored, ", ")),
		)
	}
	for _, rowError := range report.Errors {
		location := fmt.Sprintf("row %d", rowError.Row)
		if rowError.Column != "" {
			location += ", " + rowError.Column
		}
		fmt.Fprintf(out, "%s: %s\n", location, replaceControlCharacters(rowError.Message))
	}
	for _, endpoint := range slices.Sorted(maps.Keys(report.Secrets)) {
		fmt.Fprintf(
			out,
			"secret of %s, shown only now: %s\n",
			replaceControlCharacters(endpoint),
			report.Secrets[endpoint],
		)
	}
	if report.DryRun {
		fmt.Fprint(out, "Dry run, nothing was changed: ")
	}
	fmt.Fprintf(out, "%d created, %d already there, %d opt-outs, %d skipped, %d refused.\n",
		report.Created, report.Existing, report.OptOuts, report.Skipped, report.Rejected)
	return out.Flush()
}

type exportSubscriptions struct {
	Client
	File   string `arg:"" optional:"" help:"The file to write. By default, standard output."`
	Format string `placeholder:"csv|tsv|xlsx" help:"By default the file's extension, or csv."`
}

// Run downloads the export. It replaces c.File only after the download has completed.
func (c *exportSubscriptions) Run(ctx context.Context, streams Streams) error {
	return c.downloadFile(ctx, streams, "/subscriptions/export", url.Values{}, c.File, c.Format)
}
