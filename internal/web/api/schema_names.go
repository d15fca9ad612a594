package api

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/auth"
	"aftersave/internal/catalogio"
	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/notify/subscriptionio"
	"aftersave/internal/ops/consistency"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/pipeline"
	"aftersave/internal/redisconn"
	"aftersave/internal/search"
	"aftersave/internal/search/memindex"
	"aftersave/internal/source"
	"aftersave/internal/web/problem"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// newSchemaNamer returns the function that names the schemas of the OpenAPI document. Generated clients use these
// names, so they must not change when a Go type is renamed or moved. Add each new request or response type here.
func newSchemaNamer() func(goType reflect.Type, hint string) string {
	publishedNames := map[reflect.Type]string{
		reflect.TypeFor[problem.Document]():   "ErrorModel",
		reflect.TypeFor[problem.FieldError](): "ErrorDetail",
		reflect.TypeFor[auth.Key]():           "APIKey",
		reflect.TypeFor[auth.KeyRequest]():    "APIKeyRequest",
		reflect.TypeFor[Page[auth.Key]]():     "PageAPIKey",
		reflect.TypeFor[healthStatus]():       "Health",

		reflect.TypeFor[view.Product]():           "ProductView",
		reflect.TypeFor[view.PublicProduct]():     "ProductPublicView",
		reflect.TypeFor[view.Image]():             "ProductImageView",
		reflect.TypeFor[view.PublicImage]():       "ProductPublicImage",
		reflect.TypeFor[view.Thumbnails]():        "ProductThumbnails",
		reflect.TypeFor[view.Processing]():        "ProductProcessing",
		reflect.TypeFor[product.Translation]():    "ProductTranslation",
		reflect.TypeFor[product.Category]():       "ProductCategory",
		reflect.TypeFor[Page[product.Category]](): "PageCategory",
		reflect.TypeFor[RetriedImages]():          "RetriedImages",

		reflect.TypeFor[ProductPage]():             "PageProduct",
		reflect.TypeFor[listedFullView]():          "ListedProductView",
		reflect.TypeFor[listedPublicView]():        "ListedProductPublicView",
		reflect.TypeFor[Facets]():                  "Facets",
		reflect.TypeFor[memindex.FacetValue]():     "FacetValue",
		reflect.TypeFor[PriceRange]():              "PriceRange",
		reflect.TypeFor[Synonyms]():                "Synonyms",
		reflect.TypeFor[search.Suggestion]():       "SearchSuggestion",
		reflect.TypeFor[Page[search.Suggestion]](): "PageSuggestion",
		reflect.TypeFor[ViewCount]():               "ViewCount",
		reflect.TypeFor[ViewReport]():              "ViewReport",
		reflect.TypeFor[ViewReceipt]():             "ViewReceipt",

		reflect.TypeFor[subscription.Request]():            "NotifyRequest",
		reflect.TypeFor[subscription.Subscription]():       "NotifySubscription",
		reflect.TypeFor[notify.Delivery]():                 "NotifyDelivery",
		reflect.TypeFor[Page[subscription.Subscription]](): "PageSubscription",
		reflect.TypeFor[Page[notify.Delivery]]():           "PageDelivery",
		reflect.TypeFor[subscriptionio.Summary]():          "RosterSummary",
		reflect.TypeFor[subscriptionio.RejectedRow]():      "RosterRefusedRow",

		reflect.TypeOf(rotateSecretInput{}.Body).Elem(): "RotateSecretInputBody",

		reflect.TypeFor[catalogio.ProductChange]():       "ImportChange",
		reflect.TypeFor[catalogio.FieldChange]():         "ImportFieldChange",
		reflect.TypeFor[catalogio.UndoCounts]():          "ImportUndoCounts",
		reflect.TypeFor[Page[catalogio.ProductChange]](): "PageImportChange",

		reflect.TypeFor[catalogio.Report]():       "SheetReport",
		reflect.TypeFor[catalogio.Column]():       "SheetColumn",
		reflect.TypeFor[catalogio.PreviewRow]():   "SheetPreviewRow",
		reflect.TypeFor[catalogio.RowError]():     "SheetRowError",
		reflect.TypeFor[catalogio.ImageError]():   "SheetImageError",
		reflect.TypeFor[Page[catalogio.Report]](): "PageReport",

		reflect.TypeFor[jobs.Info]():             "JobsInfo",
		reflect.TypeFor[jobs.Stats]():            "JobsStats",
		reflect.TypeFor[jobs.KindStats]():        "JobsKindStats",
		reflect.TypeFor[jobs.Wait]():             "JobsWait",
		reflect.TypeFor[jobs.Counts]():           "JobsCounts",
		reflect.TypeFor[jobs.StepTiming]():       "JobsStepTiming",
		reflect.TypeFor[Page[jobs.Info]]():       "PageInfo",
		reflect.TypeFor[AffectedJobs]():          "Affected",
		reflect.TypeFor[redisconn.Restriction](): "RedisconnRestriction",
		reflect.TypeFor[rebuildRequest]():        "Start-rebuildRequest",
		reflect.TypeFor[pipeline.Rebuild]():      "PipelineRebuild",

		reflect.TypeFor[source.Status]():            "SourceStatus",
		reflect.TypeFor[source.OutboxStatus]():      "SourceOutbox",
		reflect.TypeFor[source.Reconcile]():         "SourceReconcile",
		reflect.TypeFor[source.RejectedRow]():       "SourceRejectedRow",
		reflect.TypeFor[source.RejectedOutboxRow](): "SourceRejectedOutboxRow",
		reflect.TypeFor[source.RowError]():          "SourceError",
		reflect.TypeFor[source.Report]():            "SourceReport",
		reflect.TypeFor[ReconcileRequest]():         "ReconcileRequest",
		reflect.TypeFor[ReconcileReceipt]():         "ReconcileReceipt",

		reflect.TypeFor[consistency.Request](): "CheckRequest",
		reflect.TypeFor[consistency.Report]():  "CheckReport",
		reflect.TypeFor[consistency.Finding](): "CheckFinding",

		reflect.TypeFor[monitor.Report]():         "PipelineReport",
		reflect.TypeFor[monitor.Backlog]():        "MonitorBacklog",
		reflect.TypeFor[monitor.OldestJob]():      "MonitorOldJob",
		reflect.TypeFor[monitor.OutboundStatus](): "MonitorOutboundStatus",
		reflect.TypeFor[monitor.Period]():         "MonitorPeriod",
		reflect.TypeFor[monitor.Point]():          "MonitorPoint",
		reflect.TypeFor[monitor.Process]():        "MonitorProcess",
		reflect.TypeFor[monitor.Source]():         "MonitorSource",
		reflect.TypeFor[monitor.Step]():           "MonitorStep",
		reflect.TypeFor[latency.KindDelay]():      "LatencyKindDelay",
		reflect.TypeFor[latency.Problem]():        "LatencyProblem",
		reflect.TypeFor[latency.Summary]():        "LatencySummary",
		reflect.TypeFor[latency.Diagnosis]():      "LatencyVerdict",
	}
	return func(goType reflect.Type, hint string) string {
		for goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		if name, isListed := publishedNames[goType]; isListed {
			return name
		}
		return huma.DefaultSchemaNamer(goType, hint)
	}
}
