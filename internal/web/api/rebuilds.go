package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/pipeline"
)

type rebuildRequest struct {
	Target string `json:"what" enum:"search,thumbnails,counts,step"`
	Step   string `json:"step,omitempty" doc:"With what = step, the name of a step in the pipeline file."`
}

type rebuildInput struct{ Body rebuildRequest }

// RegisterRebuildRoutes registers POST /rebuilds, which recomputes derived data.
func (s *Server) RegisterRebuildRoutes(rebuilder *pipeline.Pipeline) {
	registerTypedRoute(s, huma.Operation{
		OperationID:   "start-rebuild",
		Summary:       "Rebuild the search index, thumbnails, counts or a step",
		Description:   "It runs at low priority and notifies nobody. Follow it in /queues, under the source rebuild.",
		Method:        http.MethodPost,
		Path:          "/rebuilds",
		Tags:          []string{jobsTag},
		DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, input *rebuildInput) (*bodyOutput[pipeline.Rebuild], error) {
		if input.Body.Target == "step" {
			rebuild, err := rebuilder.EnqueueStepRebuild(ctx, input.Body.Step)
			return &bodyOutput[pipeline.Rebuild]{Body: rebuild}, err
		}
		rebuild, err := rebuilder.EnqueueRebuild(ctx, input.Body.Target)
		return &bodyOutput[pipeline.Rebuild]{Body: rebuild}, err
	})
}
