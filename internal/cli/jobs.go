package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"text/tabwriter"
	"time"

	"aftersave/internal/web/api"
	"aftersave/jobs"
)

// Jobs is `aftersave jobs`.
type Jobs struct {
	List   listJobs  `cmd:"" help:"List the jobs that have not ended."`
	Retry  retryJobs `cmd:"" help:"Run a failed or retrying job now, or all of a kind."`
	Pause  kindJobs  `cmd:"" help:"Start no more jobs of a kind, in any process." set:"action=pause"`
	Resume kindJobs  `cmd:"" help:"Undo a pause." set:"action=resume"`
	Cancel kindJobs  `cmd:"" help:"Remove every job of a kind." set:"action=cancel"`
}

type listJobs struct {
	Client
	State string `enum:",waiting,running,retrying,failed" default:"" help:"Only jobs that are waiting, running, retrying or failed."`
	Kind  string `help:"Only jobs of this kind."`
	Limit int    `default:"100" help:"How many at most."`
	JSON  bool   `name:"json" help:"One JSON object a line."`
}

func (c *listJobs) Run(ctx context.Context, streams Streams) error {
	found, hasMore, err := c.fetchJobs(ctx)
	if err != nil {
		return err
	}
	if hasMore {
		defer fmt.Fprintln(streams.Err, "There are more; raise --limit to see them.")
	}
	if c.JSON {
		for _, job := range found {
			err = errors.Join(err, json.NewEncoder(streams.Out).Encode(job))
		}
		return err
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tKIND\tKEY\tSTATE\tATTEMPT\tENQUEUED\tERROR")
	for _, job := range found {
		if job.Error != "" {
			// The error may contain control characters from a remote server.
			job.Error = strconv.Quote(job.Error)
		}
		fmt.Fprintf(
			table,
			"%d\t%s\t%s\t%s\t%d\t%s\t%s\n",
			job.ID,
			job.Kind,
			formatJobKey(job),
			job.State,
			job.Attempt,
			job.EnqueuedAt.UTC().Format(time.RFC3339),
			job.Error,
		)
	}
	return table.Flush()
}

func (c *listJobs) fetchJobs(ctx context.Context) (found []jobs.Info, hasMore bool, err error) {
	query := url.Values{"state": {c.State}, "kind": {c.Kind}}
	for len(found) < c.Limit {
		query.Set("limit", strconv.Itoa(min(c.Limit-len(found), 200)))
		var page api.Page[jobs.Info]
		if err := c.CallJSON(ctx, http.MethodGet, "/jobs?"+query.Encode(), nil, &page); err != nil {
			return nil, false, err
		}
		found = append(found, page.Items...)
		if page.NextCursor == nil {
			return found, false, nil
		}
		query.Set("cursor", *page.NextCursor)
	}
	return found, true, nil
}

type retryJobs struct {
	Client
	Target string `arg:"" optional:"" name:"id-or-kind" help:"A job's id, or a kind such as notify.deliver."`
	Kind   string `help:"The same as giving the kind as the argument."`
}

func (c *retryJobs) Run(ctx context.Context, streams Streams) error {
	id, err := strconv.ParseInt(c.Target, 10, 64)
	if err != nil {
		command := kindJobs{Client: c.Client, Target: c.Target, Kind: c.Kind, Action: "retry"}
		return command.Run(ctx, streams)
	}
	if err := c.CallJSON(ctx, http.MethodPost, fmt.Sprintf("/jobs/%d/retry", id), nil, nil); err != nil {
		return err
	}
	_, err = fmt.Fprintf(streams.Out, "Job %d is due now.\n", id)
	return err
}

type kindJobs struct {
	Client
	Target string `arg:"" optional:"" name:"kind" help:"A kind such as notify.deliver."`
	Kind   string `help:"The same as giving the kind as the argument."`
	Action string `hidden:"" env:"-" default:"${action}"`
}

func (c *kindJobs) Run(ctx context.Context, streams Streams) error {
	kind := cmp.Or(c.Target, c.Kind)
	if kind == "" {
		return fmt.Errorf("name a kind, as in: aftersave jobs %s notify.deliver", c.Action)
	}
	path := "/queues/" + url.PathEscape(kind) + "/" + c.Action
	pastTense := map[string]string{
		"pause":  "Paused",
		"resume": "Resumed",
		"retry":  "Retried",
		"cancel": "Cancelled",
	}[c.Action]
	if c.Action == "pause" || c.Action == "resume" {
		if err := c.CallJSON(ctx, http.MethodPost, path, nil, nil); err != nil {
			return err
		}
		_, err := fmt.Fprintf(streams.Out, "%s %s.\n", pastTense, kind)
		return err
	}
	var affected api.AffectedJobs
	if err := c.CallJSON(ctx, http.MethodPost, path, nil, &affected); err != nil {
		return err
	}
	_, err := fmt.Fprintf(streams.Out, "%s %s jobs: %d.\n", pastTense, kind, affected.Jobs)
	return err
}

// formatJobKey adds the shop's own key, in quotes, if job has one.
func formatJobKey(job jobs.Info) string {
	if job.ExternalID == "" {
		return fmt.Sprint(job.Key)
	}
	return fmt.Sprintf("%d %q", job.Key, job.ExternalID)
}
