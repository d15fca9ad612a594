// Package app parses the command line, constructs the services, and starts and stops them.
package app

import (
	"context"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"aftersave/internal/cli"
	"aftersave/latency"
)

type commands struct {
	Serve         serveCommand      `cmd:"" help:"Run the API, the admin pages and workers."`
	Work          workCommand       `cmd:"" help:"Run workers only."`
	Source        sourceCommand     `cmd:"" help:"Follow the shop's own tables: validate a view, print triggers, reconcile."`
	Delays        cli.Delays        `cmd:"" help:"Report job delay from logs."`
	Import        cli.Import        `cmd:"" help:"Import products from a spreadsheet or another shop's export."`
	Imports       cli.Imports       `cmd:"" help:"List, cancel and undo imports."`
	Export        cli.Export        `cmd:"" help:"Export every product."`
	Subscriptions cli.Subscriptions `cmd:"" help:"Import and export subscriptions and opt-outs."`
	Check         cli.Check         `cmd:"" help:"Compare products with their thumbnails, search entries and counts."`
	Rebuild       cli.Rebuild       `cmd:"" help:"Redo the search index, thumbnails, counts or a step of the shop's."`
	Jobs          cli.Jobs          `cmd:"" help:"List, retry, pause and cancel jobs."`
	Images        cli.Images        `cmd:"" help:"Try failed images again."`
	APIKeys       cli.APIKeys       `cmd:"" name:"api-keys" help:"Create, list and revoke API keys."`
	Outbound      cli.Outbound      `cmd:"" help:"Let a copy of a database send mail and webhooks."`
	OptOuts       optOutsCommand    `cmd:"" help:"Carry opt-outs across a restore, while no server runs."`

	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

// buildVersion is the version of the binary, which kong passes to the commands.
type buildVersion string

const (
	exitFailure = 1
	exitUsage   = 2
)

// Run executes the command line in args until it finishes or ctx ends, and returns the exit status.
func Run(ctx context.Context, args []string, streams cli.Streams, version string) int {
	// Kong calls its exit function after it has printed the help or the version.
	printedHelp := false
	parser, err := newParser(
		kong.Writers(streams.Out, streams.Err),
		kong.Exit(func(int) { printedHelp = true }),
		kong.Vars{"version": "aftersave " + version},
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(streams, buildVersion(version)),
	)
	if err != nil {
		return reportError(streams, err, exitFailure)
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if printedHelp {
		return 0
	}
	if err != nil {
		return reportError(streams, err, exitUsage)
	}
	if err := command.Run(); err != nil {
		return reportError(streams, err, exitFailure)
	}
	return 0
}

func newParser(options ...kong.Option) (*kong.Kong, error) {
	options = append(options,
		kong.Name("aftersave"),
		kong.DefaultEnvars("AFTERSAVE"),
		kong.Description("Saves a shop's products at once, and makes thumbnails, indexes and notifies afterwards."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	return kong.New(&commands{}, options...)
}

// reportError prints err on one line, and returns exitStatus.
func reportError(streams cli.Streams, err error, exitStatus int) int {
	// The buffered writer keeps a pipe that is not read from blocking the exit.
	stderr := latency.NewLineWriter(streams.Err)
	defer stderr.Flush()
	fmt.Fprintln(stderr, "aftersave:", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; "))
	return exitStatus
}
