package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"aftersave/internal/pipeline"
	"aftersave/jobs"
)

// Rebuild is `aftersave rebuild`.
type Rebuild struct {
	Client
	What   string `arg:"" enum:"search,thumbnails,counts,step" help:"search, thumbnails, counts or step."`
	Name   string `arg:"" optional:"" help:"After step: the step of the pipeline file to call for every product."`
	NoWait bool   `help:"Return once the jobs are queued."`
}

// Run starts the rebuild and, without --no-wait, polls until it completes. An interrupt does not cancel the jobs.
func (c *Rebuild) Run(ctx context.Context, streams Streams) error {
	if (c.What == "step") != (c.Name != "") {
		return errors.New("write one of: rebuild search, rebuild thumbnails, rebuild counts, rebuild step NAME")
	}
	started := time.Now()
	var rebuild pipeline.Rebuild
	err := c.CallJSON(ctx, http.MethodPost, "/rebuilds", map[string]string{"what": c.What, "step": c.Name}, &rebuild)
	if err != nil || c.NoWait {
		return err
	}
	target := strings.TrimSpace(c.What + " " + c.Name)
	progress := newProgressBar(streams, "Rebuilding "+target, int64(max(rebuild.JobCount, 1)))
	for {
		var stats jobs.Stats
		if err := c.CallJSON(ctx, http.MethodGet, "/queues", nil, &stats); err != nil {
			return err
		}
		index := slices.IndexFunc(stats.Queues, func(kind jobs.KindStats) bool { return kind.Name == rebuild.Kind })
		kind := stats.Queues[index]
		counts := kind.Sources[jobs.SourceRebuild]
		switch {
		case counts.CountPending() == 0 && counts.Failed > 0:
			return fmt.Errorf("%d of the jobs failed; see: aftersave jobs list --state failed", counts.Failed)
		case counts.CountPending() == 0:
			_ = progress.Finish()
			_, err := fmt.Fprintf(
				streams.Out, "Rebuilt %s in %v.\n", target, time.Since(started).Round(time.Millisecond),
			)
			return err
		case kind.Paused:
			return fmt.Errorf("the rebuild is queued, but paused; to run it: aftersave jobs resume %s", kind.Name)
		}
		_ = progress.Set64(max(int64(rebuild.JobCount)-counts.CountPending(), 0))
		time.Sleep(min(20*time.Millisecond+time.Since(started)/20, time.Second))
	}
}
