package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"go.uber.org/zap"

	"aftersave/internal/auth"
	"aftersave/internal/cli"
	"aftersave/jobs"
	"aftersave/latency"
)

type serveCommand struct {
	Listen string       `default:"127.0.0.1:8080" placeholder:"ADDRESS" help:"Where to listen; by default 127.0.0.1:8080."`
	Flags  processFlags `embed:""`
}

type workCommand struct {
	Listen string       `placeholder:"ADDRESS" help:"Where to serve health and metrics; by default 127.0.0.1:8081, or a free port if that is taken."`
	Flags  processFlags `embed:""`
}

// process is one run of serve or work.
type process struct {
	processFlags
	servesAPI bool
	listener  net.Listener
	streams   cli.Streams
	version   string
	log       *zap.Logger
	// stderr buffers streams.Err, which may be a pipe that is not read.
	stderr *latency.LineWriter
}

func (c *serveCommand) Run(ctx context.Context, streams cli.Streams, version buildVersion) error {
	p := &process{processFlags: c.Flags, servesAPI: true, streams: streams, version: string(version)}
	return p.listenAndServe(ctx, c.Listen)
}

func (c *workCommand) Run(ctx context.Context, streams cli.Streams, version buildVersion) error {
	p := &process{processFlags: c.Flags, streams: streams, version: string(version)}
	if c.Listen == "" {
		return p.listenAndServe(ctx, "127.0.0.1:8081", "127.0.0.1:0")
	}
	return p.listenAndServe(ctx, c.Listen)
}

// listenAndServe listens on the first of addresses that is not in use, and serves until ctx ends.
func (p *process) listenAndServe(ctx context.Context, addresses ...string) error {
	// With a handler for SIGPIPE, a write to a closed standard output fails instead of ending the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := p.validate(); err != nil {
		return err
	}
	listener, err := listenOnFirstFree(addresses)
	if err != nil {
		return fmt.Errorf("--listen: %w; give a free host:port, such as 127.0.0.1:8090", err)
	}
	defer listener.Close()
	p.listener = listener

	log, flushLog := latency.NewLogger(p.resolveLogFormat(), p.streams.Out)
	defer flushLog()
	p.log = log
	p.stderr = latency.NewLineWriter(p.streams.Err)
	defer p.stderr.Flush()

	services, err := p.buildServices(ctx)
	defer services.closeAll()
	if err != nil {
		return err
	}
	return p.runServices(ctx, services)
}

func listenOnFirstFree(addresses []string) (listener net.Listener, err error) {
	for _, address := range addresses {
		listener, err = net.Listen("tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return listener, err
}

func (p *process) resolveLogFormat() string {
	switch {
	case p.LogFormat != "auto":
		return p.LogFormat
	case cli.IsTerminal(p.streams.Out):
		return "console"
	}
	return "json"
}

// runServices runs the workers, the monitor and the HTTP server until ctx ends or the server fails.
func (p *process) runServices(ctx context.Context, s *services) error {
	token, err := p.resolveToken()
	if err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	if p.servesAPI {
		stopReplica := s.index.StartReplica(p.log)
		defer stopReplica()
	}
	keyring := auth.NewKeyring(s.db, token)
	routes := p.buildRoutes(s, keyring)
	site := p.mountAdmin(routes, s, keyring, token)
	server := routes.NewHTTPServer()
	stopWorkers, err := p.startWorkers(ctx, s)
	if err != nil {
		return err
	}
	if err := s.monitor.Start(ctx); err != nil {
		p.shutDown(ctx, server, stopWorkers)
		return fmt.Errorf("start the monitor: %w", err)
	}
	defer s.monitor.Stop()
	defer p.shutDown(ctx, server, stopWorkers)
	stopPolling := s.source.Start(ctx)
	defer stopPolling()

	p.logStartup(s)
	p.printSignInLink(ctx, site)
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.Serve(p.listener) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-serveErr:
		return err
	}
}

func (p *process) resolveToken() (string, error) {
	if p.Token != "" {
		return p.Token, nil
	}
	return loadOrCreateToken(p.Data)
}

// shutDown gives running requests and jobs --shutdown-grace to finish, and then interrupts them.
func (p *process) shutDown(ctx context.Context, server *http.Server, stopWorkers func(context.Context)) {
	p.log.Info("stopping")
	graceCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.ShutdownGrace)
	defer cancel()
	var stopping sync.WaitGroup
	stopping.Go(func() { stopWorkers(graceCtx) })
	if server.Shutdown(graceCtx) != nil {
		_ = server.Close()
	}
	stopping.Wait()
}

func (p *process) startWorkers(ctx context.Context, s *services) (stop func(context.Context), err error) {
	if p.getWorkerCount() == 0 {
		return func(context.Context) {}, nil
	}
	workers, err := s.queue.StartWorkers(ctx, jobs.WorkerConfig{Lease: p.Lease, Limits: p.buildAllSlotLimits(s)})
	if err != nil {
		return nil, fmt.Errorf("start the workers: %w", err)
	}
	return workers.Stop, nil
}

// getLocalURL returns the URL at which this machine reaches the listener.
func (p *process) getLocalURL() string {
	address := *p.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

func (p *process) logStartup(s *services) {
	codec := s.generator.GetCodec()
	p.log.Info("listening",
		zap.String("url", p.getLocalURL()),
		zap.String("version", p.version),
		zap.String("database", string(s.db.Dialect)),
		zap.Bool("redis", p.Redis != ""),
		zap.Stringer("storage", s.store),
		zap.Int("workers", p.getWorkerCount()),
		zap.String("jpeg_codec", codec.Name),
	)
	if codec.IsFallback && p.getWorkerCount() > 0 {
		p.log.Warn("thumbnails are on the slow path", zap.String("advice", codec.Recommendation))
	}
	if p.servesAPI && p.Token == "" {
		tokenPath := filepath.Join(p.Data, cli.TokenFile)
		fmt.Fprintf(p.stderr, "\naftersave is listening on %[1]s. Save a first product:\n\n"+
			"  curl %[1]s/products -H \"Authorization: Bearer $(cat %[2]q)\" \\\n"+
			"    -F name='Cotton hoodie' -F price=39.90 -F images=@photo.jpg\n\n", p.getLocalURL(), tokenPath)
	}
}
