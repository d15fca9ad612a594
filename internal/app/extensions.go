package app

import (
	"encoding/json"
	"fmt"
	"maps"

	"aftersave/internal/httpstep"
	"aftersave/internal/search/engine"
	"aftersave/internal/source/outbox"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

// newStepService also returns the service as the outbox's sink, or nil if there is no pipeline file.
func (p *process) newStepService(s *services) (*httpstep.Service, outbox.JobSink) {
	steps := httpstep.New(httpstep.Dependencies{
		DB: s.db, Redis: s.redis, Queue: s.queue, Catalog: s.catalog, Log: p.log, Lease: p.Lease,
	})
	if p.Pipeline == "" {
		return steps, nil
	}
	return steps, steps
}

// extendPipeline adds the search engine and the pipeline file to s.pipeline.
func (p *process) extendPipeline(s *services) (err error) {
	if p.SearchEngine != "" {
		s.pipeline.Engine, err = p.openSearchEngine(s)
		if err != nil {
			return fmt.Errorf("--search-engine: %w", err)
		}
	}
	if p.Pipeline == "" {
		return nil
	}
	if err := s.pipeline.LoadFile(p.Pipeline); err != nil {
		return fmt.Errorf("--pipeline: %w", err)
	}
	return nil
}

func (p *process) openSearchEngine(s *services) (*engine.Engine, error) {
	target, err := engine.ParseTarget(p.SearchEngine)
	if err != nil {
		return nil, err
	}
	return engine.New(target, engine.Dependencies{
		DB: s.db, Queue: s.queue, Catalog: s.catalog, EncodeDocument: encodePublicProduct, Log: p.log,
	})
}

func encodePublicProduct(p *product.Product) ([]byte, error) {
	return json.Marshal(view.NewPublicProduct(p))
}

// buildAllSlotLimits adds the resources of s.pipeline to those of the flags. It returns nil for a process
// that runs no jobs.
func (p *process) buildAllSlotLimits(s *services) map[jobs.Resource]jobs.Limit {
	limits := p.buildSlotLimits()
	if limits != nil {
		maps.Copy(limits, s.pipeline.ListLimits())
	}
	return limits
}
