// Package apptest runs the whole program inside a test, and calls it as its users do.
package apptest

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/app"
	"aftersave/internal/cli"
	"aftersave/internal/testenv"
)

// Token is the --token of StartServer and StartWorker.
const Token = "test-token-0123456789abcdef"

// App is a running serve or work.
type App struct {
	*Client
	Log *Log
	// Stop has the effect of SIGTERM. It is also called when the test ends.
	Stop func()
}

// StartServer starts `aftersave serve` on the backend and a free port.
func StartServer(t testing.TB, backend testenv.Backend, flags ...string) *App {
	return startApp(t, "serve", backend, flags)
}

// StartWorker starts `aftersave work`.
func StartWorker(t testing.TB, backend testenv.Backend, flags ...string) *App {
	return startApp(t, "work", backend, flags)
}

// BuildArguments returns the command line of a test's serve or work. The given flags override the defaults.
func BuildArguments(command string, backend testenv.Backend, flags ...string) []string {
	return append(
		append(
			[]string{command, "--listen", "127.0.0.1:0", "--token", Token, "--log-format", "json"},
			backend.BuildFlags()...),
		flags...)
}

func startApp(t testing.TB, command string, backend testenv.Backend, flags []string) *App {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	log := &Log{}
	exited := make(chan struct{})
	status := 0
	go func() {
		defer close(exited)
		status = app.Run(ctx, BuildArguments(command, backend, flags...), cli.Streams{Out: log, Err: log}, "test")
	}()
	stop := sync.OnceFunc(func() {
		cancel()
		<-exited
		if status != 0 || t.Failed() {
			t.Errorf("%s exited with %d; its log ends:\n%s", command, status, log.FormatTail())
		}
	})
	t.Cleanup(stop)
	return &App{Client: NewClient(t, log.WaitForURL(t, exited)), Log: log, Stop: stop}
}

// Output is what a command printed, and its exit status.
type Output struct {
	Out, Err string
	Status   int
}

// RunCommand runs a command line to its end.
func RunCommand(t testing.TB, stdin string, args ...string) Output {
	var out, errs bytes.Buffer
	status := app.Run(t.Context(), args, cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errs}, "test")
	return Output{out.String(), errs.String(), status}
}

// RunCommand runs a client command, such as `jobs list`, against the server.
func (c *Client) RunCommand(args ...string) Output {
	return RunCommand(c.t, "", append(args, "--server", c.URL, "--token", c.Token)...)
}

// MustRunCommand is RunCommand for a command that must succeed. It returns the standard output.
func (c *Client) MustRunCommand(args ...string) string {
	c.t.Helper()
	output := c.RunCommand(args...)
	require.Zero(c.t, output.Status, "%v: %s%s", args, output.Out, output.Err)
	return output.Out
}
