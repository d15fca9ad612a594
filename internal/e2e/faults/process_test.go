package faults

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/product"
)

const infoLinePrefix = `{"level":"info"`

// process is a child process that runs the binary under test.
type process struct {
	*apptest.Process
	t   testing.TB
	pid int
}

func startBinary(t testing.TB, args []string) *process {
	command := exec.Command(os.Getenv(binaryVariable), args...)
	running := apptest.StartProcess(t, command)
	p := &process{Process: running, t: t, pid: command.Process.Pid}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s, pid %d, logged:\n%s", args[0], p.pid, strings.Join(p.listWarnings(), ""))
		}
	})
	return p
}

func (p *process) waitForListener() *process {
	p.t.Helper()
	p.WaitUntilListening()
	return p
}

// listWarnings returns the last 30 log lines whose level is not info.
func (p *process) listWarnings() []string {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(p.Log.String())), func(line string) bool {
		return strings.HasPrefix(line, infoLinePrefix)
	})
	return lines[max(len(lines)-30, 0):]
}

// findStartLines returns the "job started" log lines of product id.
func (p *process) findStartLines(id int64) []apptest.Line { return p.findJobLines("job started", id) }

// findFinishLines returns the "job finished" log lines of product id.
func (p *process) findFinishLines(id int64) []apptest.Line { return p.findJobLines("job finished", id) }

func (p *process) findJobLines(message string, id int64) []apptest.Line {
	return slices.DeleteFunc(p.Log.FindLines(message, product.PostprocessKind), func(line apptest.Line) bool {
		return line["product_id"] != float64(id)
	})
}

// waitForOutcome returns the log line of the first job attempt for product id that ended with outcome.
func (p *process) waitForOutcome(id int64, outcome string) (found apptest.Line) {
	p.t.Helper()
	testenv.WaitUntil(p.t, "a job to finish as "+outcome, func() bool {
		return slices.ContainsFunc(p.findFinishLines(id), func(line apptest.Line) bool {
			found = line
			return line["outcome"] == outcome
		})
	})
	return found
}

// runCommand runs the binary with args and a timeout of 90 s, and returns its combined output.
func runCommand(t testing.TB, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, os.Getenv(binaryVariable), args...).CombinedOutput()
	return string(output), err
}
