// Package pipeline lists everything that happens after a save: each kind of job, its steps and its retry policy.
package pipeline

import (
	"slices"
	"time"

	"aftersave/internal/catalogio"
	"aftersave/internal/httpstep"
	"aftersave/internal/images"
	"aftersave/internal/images/storage"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mail"
	"aftersave/internal/search"
	"aftersave/internal/search/engine"
	"aftersave/internal/source"
	"aftersave/jobs"
	"aftersave/product"
)

// Pipeline binds the kinds of job to the services that implement their steps.
type Pipeline struct {
	Queue    *jobs.Queue
	Catalog  *product.Catalog
	Images   *images.Processor
	Index    *search.Index
	Notify   *notify.Services
	Importer *catalogio.Importer
	// Source is nil in a process that does not read the outbox.
	Source *source.Service
	// Steps holds the steps and jobs of the pipeline file, which may be none.
	Steps *httpstep.Service
	// Engine is nil without --search-engine.
	Engine *engine.Engine
}

// listPostprocessSteps returns the built-in steps that follow a save. The shop's steps run between or after the groups.
func (p *Pipeline) listPostprocessSteps() [][]step {
	return [][]step{
		{{Name: "download", Run: p.Images.DownloadImages, Resource: jobs.ResourceDownload}},
		{{Name: "thumbnails", Run: p.Images.GenerateThumbnails, Resource: jobs.ResourceCPU}},
		{{Name: "index", Run: p.Index.IndexProduct}, p.newEngineStep()},
		{{Name: "notify", Run: p.Notify.NotifyStep.Run}},
	}
}

// ListKinds returns every kind of job. Kind and step names are stored, so they must not change.
func (p *Pipeline) ListKinds() []jobs.Kind {
	kinds := []jobs.Kind{
		// Every save enqueues this job. Separate jobs for its steps could finish out of order.
		{
			Name: product.PostprocessKind, Resource: jobs.ResourceDatabase, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "product_id", KeepTimeline: true, Timeout: p.Steps.ComputeTimeout(product.PostprocessKind),
			Plan: jobs.NewPlan(p.Catalog.LoadForJob, p.Steps.InsertSteps(p.listPostprocessSteps())...),
		},

		// The steps above enqueue these jobs.
		{
			Name: images.DownloadKind, Resource: jobs.ResourceDatabase, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "product_id",
			Plan: jobs.NewPlan(p.Catalog.LoadForJob,
				step{Name: "download", Run: p.Images.RetryDownloads, Resource: jobs.ResourceDownload},
			),
		},
		{
			Name: engine.RepairKind, Resource: jobs.ResourceDatabase, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "product_id",
			Plan:     jobs.NewPlan(p.Catalog.LoadForJob, p.newEngineStep()),
		},
		{
			Name: notify.FanOutKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "notice_id", OnCancel: p.Notify.FanOut.CancelNotices,
			Plan: jobs.NewSingleStepPlan("fanout", p.Notify.FanOut.Run),
		},
		{
			Name: notify.DeliverKind, Resource: jobs.ResourceDelivery, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "recipient_id", OnCancel: p.Notify.Dispatcher.CancelDeliveries,
			Timeout: mail.AttemptTimeout, Outbound: true,
			Plan: jobs.NewSingleStepPlan("deliver", p.Notify.Dispatcher.Run),
		},

		// Users start these jobs.
		{
			Name: catalogio.ImportKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "import_id", OnCancel: catalogio.MarkCancelled,
			Plan: jobs.NewSingleStepPlan("save", p.Importer.SaveChunks),
		},
		{
			Name: images.RebuildKind, Resource: jobs.ResourceCPU, RetryPolicy: jobs.RetryUntilSuccess,
			KeyField: "product_id",
			Plan: jobs.NewPlan(p.Catalog.LoadForJob,
				step{Name: "download", Run: p.Images.DownloadForRebuild, Resource: jobs.ResourceDownload},
				step{Name: "thumbnails", Run: p.Images.RebuildThumbnails, Resource: jobs.ResourceCPU},
				p.newEngineStep(),
			),
		},
		{
			Name: SearchRebuildKind, Resource: jobs.ResourceCPU, RetryPolicy: jobs.RetryUntilSuccess,
			Plan: p.newSearchRebuildPlan(),
		},

		// These jobs run on demand, and the periodic run covers a request that a crash lost.
		// A save requests the recount through its SET NX marker.
		newPeriodicKind(product.RecountKind, time.Minute, "count", p.Catalog.RecountCategories),
		newPeriodicKind(product.EndSalesKind, product.SaleCheckInterval, "end", p.Catalog.EndSales),
		newPeriodicKind(search.RefillKind, time.Minute, "refill", p.Index.RefillSuggestions),
		newPeriodicKind(search.RankKind, time.Minute, "rank", p.Index.RankProducts),

		// These jobs run only periodically.
		newPeriodicKind("idempotency.prune", time.Hour, "prune", p.Catalog.PruneIdempotencyKeys),
		newPeriodicKind(search.PruneKind, 10*time.Minute, "prune", p.Index.PruneUpdateLog),
		newPeriodicKind(notify.PruneKind, time.Hour, "prune", p.Notify.Pruner.Run),
		newPeriodicKind(catalogio.ExpireKind, time.Hour, "expire", p.Importer.DeleteExpiredImports),
		newPeriodicKind(images.PresenceKind, storage.PresenceInterval, "renew", p.Images.RenewPresence),
		{
			Name: product.PruneHistoryKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryBestEffort,
			Interval: 24 * time.Hour, Timeout: time.Hour,
			Plan: jobs.NewSingleStepPlan("prune", p.Catalog.PruneHistory),
		},
		{
			Name: images.CleanUpKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryBestEffort,
			Interval: images.CleanUpInterval, Timeout: time.Hour,
			Plan: jobs.NewSingleStepPlan("clean_up", p.Images.CleanUpStorage),
		},
	}
	return slices.Concat(kinds, p.listOutboxKinds(), p.Steps.ListKinds())
}
