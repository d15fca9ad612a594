package cli

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"aftersave/latency"
	"aftersave/product"
)

// Delays is `aftersave delays`. It reads only logs, so it needs no server.
type Delays struct {
	Files       []string      `arg:"" optional:"" name:"file" help:"Logs in either format, plain or .gz. By default, or for -, standard input."`
	Since       string        `placeholder:"WHEN" help:"Leave out older lines: an age such as 90m or 7d, or a UTC time such as 2027-01-02 or '2027-01-02 15:04'."`
	DelayTarget time.Duration `default:"5s" help:"A save whose job started later than this is late."`
	All         bool          `help:"Also list maintenance jobs, such as recounts and clean-up."`
	JSON        bool          `name:"json" help:"Print the report as JSON."`
}

// Run prints the report.
func (c *Delays) Run(ctx context.Context, streams Streams) error {
	since, err := parseSince(c.Since, time.Now())
	if err != nil {
		return err
	}
	if c.DelayTarget <= 0 {
		return errors.New("--delay-target: must be above zero, such as 5s")
	}
	if len(c.Files) == 0 {
		if in, isFile := streams.In.(*os.File); isFile && IsTerminal(in) {
			return errors.New("name a log file, or pipe a log in: journalctl -u aftersave | aftersave delays")
		}
		c.Files = []string{"-"}
	}
	reader := latency.NewLogReader(product.PostprocessKind, c.DelayTarget, since)
	if err := c.readLogs(ctx, reader, streams.In); err != nil {
		return err
	}
	report := reader.BuildReport()
	switch {
	case report.IsEmpty() && c.Since != "":
		return fmt.Errorf(
			"--since: no job was logged after %s (lines read: %d)", since.UTC().Format(time.RFC3339), report.Lines,
		)
	case report.IsEmpty():
		return fmt.Errorf(
			"found no job lines (lines read: %d); give the standard output of `aftersave serve` or `work`",
			report.Lines,
		)
	case c.JSON:
		return json.NewEncoder(streams.Out).Encode(report)
	}
	return report.WriteText(streams.Out, c.All)
}

// readLogs reads c.Files in a separate goroutine, because a read from a pipe cannot be cancelled.
func (c *Delays) readLogs(ctx context.Context, reader *latency.LogReader, stdin io.Reader) error {
	done := make(chan error, 1)
	go func() {
		var err error
		for _, name := range c.Files {
			if err = readLog(reader, name, stdin); err != nil {
				break
			}
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	// SIGINT also terminates a `tail -f` that writes to the pipe. Wait for the resulting EOF, so that the report
	// is still printed.
	select {
	case err := <-done:
		return err
	case <-time.After(300 * time.Millisecond):
		return errors.New("interrupted")
	}
}

func readLog(reader *latency.LogReader, name string, stdin io.Reader) error {
	if name == "-" {
		return reader.ReadLog(stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if !strings.HasSuffix(name, ".gz") {
		return reader.ReadLog(file)
	}
	decompressed, err := gzip.NewReader(file)
	if err == nil {
		err = reader.ReadLog(decompressed)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return now.Add(-age.Abs()), nil
	}
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf(
		"--since: %q is neither an age such as 90m or 7d, nor a UTC time such as '2027-01-02 15:04'", text,
	)
}
