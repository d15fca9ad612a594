package latency

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

const (
	barWidth     = 40
	minuteLayout = "2006-01-02 15:04"
)

// WriteText writes the report to out as text tables. It lists the maintenance kinds only if includeMaintenance is set.
func (r LogReport) WriteText(out io.Writer, includeMaintenance bool) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if r.JobLines > 0 {
		fmt.Fprintf(w, "%s job lines of %s, from %s to %s UTC\n\n", humanize.Comma(r.JobLines), humanize.Comma(r.Lines),
			r.From.UTC().Format(minuteLayout), r.To.UTC().Format(minuteLayout))
		fmt.Fprintln(w, "KIND\tSOURCE\tCOUNT\tP50\tP95\tP99\tMAX")
		omittedCount := 0
		for _, k := range r.Kinds {
			if !includeMaintenance && !r.shopKinds[k.Kind] {
				omittedCount++
				continue
			}
			fmt.Fprintf(w, "%s\t%s\t%s\n", k.Kind, k.Source, k.formatColumns())
		}
		if omittedCount > 0 {
			fmt.Fprintf(w, "--all adds %s of maintenance jobs.\n", english.Plural(omittedCount, "row", ""))
		}
		fmt.Fprintln(w)
	}
	if len(r.WorstMinutes) > 0 {
		fmt.Fprintln(w, "WORST MINUTES FOR SAVES\tCOUNT\tP50\tP95\tP99\tMAX")
		for _, m := range r.WorstMinutes {
			fmt.Fprintf(w, "%s\t%s\n", m.Minute.Format(minuteLayout), m.formatColumns())
		}
		fmt.Fprintln(w, "\nDELAY OF SAVES\tCOUNT")
		writeBars(w, r.Histogram)
		fmt.Fprintln(w)
	}
	if !r.DiagnosedAt.IsZero() {
		fmt.Fprintf(w, "Saves were late, at worst around %s UTC:\n", r.DiagnosedAt.UTC().Format(minuteLayout))
	}
	fmt.Fprintln(w, r.Diagnosis.Sentence)
	return w.Flush()
}

func (s Summary) formatColumns() string {
	return strings.Join(
		[]string{
			humanize.Comma(s.Count),
			formatMilliseconds(s.P50),
			formatMilliseconds(s.P95),
			formatMilliseconds(s.P99),
			formatMilliseconds(s.Max),
		},
		"\t",
	)
}

func writeBars(w io.Writer, bars []Bar) {
	var maxCount int64
	for _, bar := range bars {
		maxCount = max(maxCount, bar.Count)
	}
	for _, bar := range bars {
		label := "under 1 ms"
		if bar.FromMS >= 1000 {
			label = fmt.Sprintf("from %.0f s", bar.FromMS/1000)
		} else if bar.FromMS > 0 {
			label = fmt.Sprintf("from %.0f ms", bar.FromMS)
		}
		length := (bar.Count*barWidth + maxCount - 1) / maxCount
		fmt.Fprintf(w, "%s\t%s\t%s\n", label, humanize.Comma(bar.Count), strings.Repeat("#", int(length)))
	}
}
