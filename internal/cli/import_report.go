package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"aftersave/internal/catalogio"
)

// printImportReport prints the counts last, so that they remain visible after any number of row errors.
func printImportReport(writer io.Writer, report catalogio.Report, listsAllChanges bool) error {
	if report.Format == "" {
		// The file could not be parsed, and the command returns the reason as its error.
		return printColumns(writer, report.Columns)
	}
	out := bufio.NewWriter(writer)
	if report.DryRun {
		printPreview(out, report)
	}
	if report.Undo == nil {
		printChanges(out, report, listsAllChanges)
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(out, "warning:", replaceControlCharacters(warning))
	}
	for _, rowError := range report.Errors {
		if report.Undo != nil && !rowError.Undo {
			continue
		}
		if rowError.Column != "" {
			fmt.Fprintf(
				out,
				"row %d, %s: %s\n",
				rowError.Row,
				replaceControlCharacters(rowError.Column),
				replaceControlCharacters(rowError.Message),
			)
		} else if rowError.Row > 0 {
			fmt.Fprintf(out, "row %d: %s\n", rowError.Row, replaceControlCharacters(rowError.Message))
		}
	}
	printImageErrors(out, report)
	if report.Conflicts > 0 {
		fmt.Fprintf(out, "Cells in conflict, which are not applied: %d.\n", report.Conflicts)
	}
	fmt.Fprintln(out, describeImportState(report))
	return out.Flush()
}

func describeImportState(report catalogio.Report) string {
	counts := fmt.Sprintf("%d created, %d updated, %d unchanged, %d refused.",
		report.Created, report.Updated, report.Unchanged, report.Refused)
	switch {
	case report.State.IsActive():
		return describeActiveImport(report)
	case report.Undo != nil:
		return fmt.Sprintf("Import %d is %s: %d products reverted, %d left wholly or partly as they are.",
			report.ID, report.State, report.Undo.Reverted, report.Undo.Kept)
	case report.State == catalogio.StateCancelled && report.DryRun:
		return fmt.Sprintf("Dry run %d was cancelled. Nothing was changed.", report.ID)
	case report.State == catalogio.StateCancelled:
		return fmt.Sprintf("Import %d was cancelled after %d of %d rows, which remain: %s",
			report.ID, report.Done, report.Total, counts)
	case report.DryRun:
		return fmt.Sprintf("Dry run: %d to create, %d to update, %d unchanged, %d refused. Nothing was changed.",
			report.Created, report.Updated, report.Unchanged, report.Refused)
	}
	return counts
}

func describeActiveImport(report catalogio.Report) string {
	start := fmt.Sprintf("Import %d of %d rows is", report.ID, report.Total)
	switch report.Waiting {
	case catalogio.WaitingPaused:
		return start + " paused; `aftersave jobs resume " + catalogio.ImportKind + "` continues it."
	case catalogio.WaitingQueued:
		return start + " queued: it waits for a worker, or for an earlier import."
	}
	return fmt.Sprintf("%s %s; see GET /imports/%d.", start, report.State, report.ID)
}

// printColumns prints the mapping of a file whose import stopped, and how to correct it.
func printColumns(out io.Writer, columns []catalogio.Column) error {
	if len(columns) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COLUMN\tFIELD\tVALUES")
	for _, column := range columns {
		field := cmp.Or(column.Field, "-")
		if column.Unresolved {
			field = "?"
		}
		samples := replaceControlCharacters(strings.Join(column.Samples, " | "))
		fmt.Fprintf(table, "%s\t%s\t%s\n", replaceControlCharacters(column.Selector), field, samples)
	}
	fields := strings.ReplaceAll(strings.Join(catalogio.ListMappableFields(), ","), " ", "_")
	fmt.Fprintln(table, "\nThe fields for --map-column:", strings.ReplaceAll(fields, ",", ", "))
	return table.Flush()
}

func printChanges(out io.Writer, report catalogio.Report, listsAll bool) {
	const maxPrintedChanges = 10
	changes := report.Changes
	if !listsAll {
		changes = changes[:min(len(changes), maxPrintedChanges)]
	}
	for _, change := range changes {
		action := "update"
		if change.Created {
			action = "create"
		}
		var values []string
		for _, field := range change.Fields {
			if change.Created {
				values = append(values, field.Field+" "+field.To)
			} else {
				values = append(values, fmt.Sprintf("%s %.60q → %.60q", field.Field, field.From, field.To))
			}
		}
		line := fmt.Sprintf("%s %s (row %d): %s", action, change.Name, change.Row, strings.Join(values, ", "))
		fmt.Fprintln(out, replaceControlCharacters(line))
	}
	if remainingCount := report.Created + report.Updated - len(changes); remainingCount > 0 && len(changes) > 0 {
		fmt.Fprintf(out, "and %d more; `aftersave imports show %d --changes` lists all.\n", remainingCount, report.ID)
	}
}

func printImageErrors(out io.Writer, report catalogio.Report) {
	for _, imageError := range report.ImageErrors {
		suffix := ""
		if imageError.Retrying {
			suffix = " (retried automatically for a day)"
		}
		fmt.Fprintf(
			out,
			"row %d, image %s: %s%s\n",
			imageError.Row,
			replaceControlCharacters(imageError.URL),
			replaceControlCharacters(imageError.Message),
			suffix,
		)
	}
	if report.ImagesFailed > 0 {
		fmt.Fprintf(out, "Failed images: %d. Importing the file again retries them.\n", report.ImagesFailed)
	}
	if report.ImagesPending > 0 {
		fmt.Fprintf(out, "Images still to download: %d. GET /imports/%d lists those that fail.\n",
			report.ImagesPending, report.ID)
	}
}

func printPreview(out io.Writer, report catalogio.Report) {
	const maxPrintedRows = 5
	var mapping []string
	for _, column := range report.Columns {
		if column.Field != "" {
			mapping = append(mapping, column.Header+" → "+column.Field)
		}
	}
	fmt.Fprintf(
		out,
		"Format: %s\nColumns: %s\n\n",
		report.Format,
		replaceControlCharacters(strings.Join(mapping, ", ")),
	)
	if len(report.Preview) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tEXTERNAL ID\tSKU\tPRICE\tSTOCK\tSTATUS\tIMAGES\tCATEGORY\tNAME")
	for _, p := range report.Preview[:min(len(report.Preview), maxPrintedRows)] {
		fmt.Fprintf(
			table,
			"%d\t%s\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n",
			p.Row,
			replaceControlCharacters(p.ExternalID),
			replaceControlCharacters(p.SKU),
			p.Price,
			p.Stock,
			p.Status,
			len(p.Images),
			replaceControlCharacters(p.Category),
			replaceControlCharacters(p.Name),
		)
	}
	_ = table.Flush() // The caller's final Flush returns any write error.
	fmt.Fprintln(out)
}

// replaceControlCharacters replaces control characters with spaces, so that text from a file cannot inject escape
// sequences.
func replaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
