package api

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"

	"aftersave/internal/notify"
)

// publishedSchemaNames are the names that generated clients depend on. Add names, but do not change them.
const publishedSchemaNames = `
	Affected CheckFinding CheckReport CheckRequest ErrorDetail ErrorModel Health
	ImportChange ImportFieldChange ImportUndoCounts PageImportChange
	JobsCounts JobsInfo JobsKindStats JobsStats JobsStepTiming LatencyKindDelay LatencySummary LatencyVerdict
	MonitorBacklog MonitorOldJob MonitorOutboundStatus MonitorPeriod MonitorPoint MonitorProcess MonitorSource
	MonitorStep NotifyDelivery NotifyRequest NotifySubscription
	PageCategory PageDelivery PageInfo PageProduct PageReport PageSubscription PageSuggestion
	PipelineRebuild PipelineReport ProductCategory ProductImageView ProductProcessing ProductPublicImage
	ProductPublicView ProductThumbnails ProductView RedisconnRestriction RetriedImages RosterRefusedRow RosterSummary
	RotateSecretInputBody SearchSuggestion SheetColumn SheetImageError SheetPreviewRow SheetReport SheetRowError
	ProductTranslation
	Start-rebuildRequest ViewCount ViewReceipt ViewReport`

func TestOpenAPIDocumentKeepsThePublishedSchemaNames(t *testing.T) {
	// Registering a route does not use its dependencies.
	server := New(Options{}, nil, "test", zap.NewNop())
	server.RegisterHealthRoutes(nil, nil)
	server.RegisterMetricsRoute(nil)
	server.RegisterProductRoutes(nil, nil, nil)
	server.RegisterMediaRoutes(nil, nil)
	server.RegisterSearchRoutes(nil, nil)
	server.RegisterSubscriptionRoutes(&notify.Services{})
	server.RegisterSubscriptionIORoutes(nil)
	server.RegisterImportRoutes(nil)
	server.RegisterExportRoutes(nil, "")
	server.RegisterJobRoutes(nil, nil)
	server.RegisterOutboundRoutes(nil)
	server.RegisterPipelineRoutes(nil)
	server.RegisterCheckRoutes(nil)
	server.RegisterRebuildRoutes(nil)

	actual := slices.Collect(maps.Keys(server.humaAPI.OpenAPI().Components.Schemas.Map()))
	assert.Subset(t, actual, strings.Fields(publishedSchemaNames))
}
