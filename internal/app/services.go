package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"aftersave/internal/catalogio"
	"aftersave/internal/database"
	"aftersave/internal/images"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/notify"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/outbound"
	"aftersave/internal/pipeline"
	"aftersave/internal/redisconn"
	"aftersave/internal/search"
	"aftersave/internal/source"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// services holds the long-lived objects of a process.
type services struct {
	db        *database.DB
	redis     *redisconn.Conn
	store     *storage.Store
	generator *thumbnail.Generator
	recorder  *latency.Recorder
	queue     *jobs.Queue
	catalog   *product.Catalog
	images    *images.Processor
	index     *search.Index
	notify    *notify.Services
	importer  *catalogio.Importer
	exporter  *catalogio.Exporter
	source    *source.Service
	pipeline  *pipeline.Pipeline
	monitor   *monitor.Monitor
}

// buildServices constructs the services in dependency order. The caller must close the result, also after an error.
func (p *process) buildServices(ctx context.Context) (*services, error) {
	s := &services{generator: thumbnail.New(p.Thumbnails), recorder: latency.NewRecorder(p.log, p.DelayTarget)}
	guard, err := outbound.New(p.Outbound)
	if err != nil {
		return s, err
	}
	imageDirectory, err := openImageDirectory(p.Source.ViewOptions)
	if err != nil {
		return s, err
	}
	if err := p.openBackends(ctx, s); err != nil {
		return s, err
	}
	s.queue = jobs.New(s.db, s.redis, s.recorder, p.log)
	s.catalog = product.NewCatalog(s.db, s.redis, s.queue, view.NewAdapter(guard))
	s.images = images.New(s.db, s.queue, s.catalog, s.store, s.generator, guard, imageDirectory)
	s.index, err = search.New(ctx, s.db, s.redis, s.queue, s.catalog)
	if err != nil {
		return s, fmt.Errorf("open the search index: %w", err)
	}
	s.notify, err = notify.NewServices(p.Notify, notify.Dependencies{
		PublicURL: p.PublicURL, DB: s.db, Queue: s.queue, Catalog: s.catalog, Guard: guard, Log: p.log,
	})
	if err != nil {
		return s, err
	}
	if p.servesAPI {
		if err := s.notify.BaseURL.StoreFallback(ctx, cmp.Or(p.PublicURL, p.getLocalURL())); err != nil {
			return s, err
		}
	}
	s.importer = catalogio.NewImporter(s.db, s.queue, s.catalog, imageDirectory)
	s.exporter = catalogio.NewExporter(s.catalog, s.store)
	steps, jobSink := p.newStepService(s)
	s.source, err = source.New(ctx, p.Source, source.Dependencies{
		DB: s.db, Queue: s.queue, Catalog: s.catalog, ImageDirectory: imageDirectory, JobSink: jobSink, Log: p.log,
	})
	if err != nil {
		return s, err
	}
	s.pipeline = &pipeline.Pipeline{
		Queue: s.queue, Catalog: s.catalog, Images: s.images, Index: s.index, Notify: s.notify, Importer: s.importer,
		Source: s.source, Steps: steps,
	}
	if err := p.extendPipeline(s); err != nil {
		return s, err
	}
	monitorConfig := monitor.Config{
		SaveKind:       product.PostprocessKind,
		Limits:         p.buildAllSlotLimits(s),
		ProblemFinders: []monitor.ProblemFinder{s.images.FindProblems, s.notify.FindProblems, steps.FindProblems},
	}
	if s.source != nil {
		monitorConfig.ReadSourceSummary = s.source.ReadSummary
	}
	s.monitor = monitor.New(s.db, s.queue, s.recorder, p.log, monitorConfig)
	if err := s.queue.RegisterKinds(s.pipeline.ListKinds()...); err != nil {
		return s, err
	}
	if err := s.pipeline.Start(ctx); err != nil {
		return s, err
	}
	return s, s.catalog.EnqueueStartupRecount(ctx)
}

// openBackends opens the database, Redis and the image storage in s.
func (p *process) openBackends(ctx context.Context, s *services) (err error) {
	s.db, err = p.openDatabase(ctx)
	if err != nil {
		return err
	}
	s.redis, err = redisconn.Open(p.Redis, s.db.Instance(), p.log)
	if err != nil {
		return fmt.Errorf("--redis: %w", err)
	}
	s.store, err = storage.Open(ctx, p.Storage, p.Data, s.db)
	return err
}

func (p *process) openDatabase(ctx context.Context) (*database.DB, error) {
	db, err := database.Open(ctx, database.Config{
		MySQL: p.MySQL, MaxConns: p.MySQLMaxConns, DataDirectory: p.Data, MustExist: !p.servesAPI,
	})
	flag := "--data"
	if p.MySQL != "" {
		flag = "--mysql"
	}
	switch {
	case errors.Is(err, database.ErrNotInitialized):
		const advice = "give `work` the same --data or --mysql as `serve`, and start `serve` first"
		return nil, fmt.Errorf("%s: %w; %s", flag, err, advice)
	case database.IsUnavailable(err) && p.MySQL != "":
		return nil, fmt.Errorf("%s: %w; check the address, and that the server is running", flag, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return db, nil
}

func (s *services) closeAll() {
	if s.pipeline != nil {
		s.pipeline.Close()
	}
	if s.notify != nil {
		s.notify.Close()
	}
	if s.catalog != nil {
		s.catalog.Close()
	}
	_ = s.redis.Close()
	if s.db != nil {
		_ = s.db.Close()
	}
}
