// Package redisconn provides an optional Redis connection with a circuit breaker: after one failure, every call
// returns ErrDown immediately until a probe succeeds. It also limits the memory that callers use on a server that is
// shared with other programs.
package redisconn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"
)

const (
	callTimeout   = time.Second
	probeInterval = 500 * time.Millisecond
	// warningInterval is the minimum time between two warnings about a server that fails repeatedly.
	warningInterval = time.Minute
	// maxBlockingReads exceeds the number of resources that a pipeline file can declare.
	maxBlockingReads = 4096
)

// ErrDown is returned while Redis is unreachable, or if it is not configured.
var ErrDown = errors.New("redis is not available")

// Conn is safe for concurrent use. A nil *Conn means that Redis is not configured, and is always down.
type Conn struct {
	client redis.UniversalClient
	// blockingClient has a pool of its own, because each blocking read occupies a connection.
	blockingClient redis.UniversalClient
	prefix         string
	log            *zap.Logger

	memory     atomic.Pointer[Memory]
	lastDenial atomic.Pointer[denial]

	isUp     atomic.Bool
	failures chan error
	stop     context.CancelFunc
	stopped  chan struct{}
}

// Open returns nil if url is empty. It returns an error for an invalid url, but not for an unreachable server. The
// identity parameter is the key namespace of this installation.
func Open(url, identity string, log *zap.Logger) (*Conn, error) {
	if url == "" {
		return nil, nil
	}
	client, err := newClient(url, 0)
	if err != nil {
		return nil, err
	}
	blockingClient, err := newClient(url, maxBlockingReads)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{
		client:         client,
		blockingClient: blockingClient,
		log:            log,
		stop:           stop,
		// The braces put every key in one Cluster slot, so that scripts may use several.
		prefix:   "aftersave:{" + identity + "}:",
		failures: make(chan error, 1),
		stopped:  make(chan struct{}),
	}
	c.memory.Store(&Memory{})
	if err := c.probeServer(ctx); err != nil {
		c.failures <- err
	} else {
		c.isUp.Store(true)
	}
	go c.monitorHealth(ctx)
	return c, nil
}

// BuildKey returns name with the namespace prefix of this installation.
func (c *Conn) BuildKey(name string) string { return c.prefix + name }

// IsUp reports whether Do currently sends commands to the server.
func (c *Conn) IsUp() bool { return c != nil && c.isUp.Load() }

// Do runs call with callTimeout, unless ctx has a deadline. An error marks the connection as down, except redis.Nil,
// the cancellation of ctx, and the server's rejection of a single command.
func (c *Conn) Do(ctx context.Context, call func(context.Context, redis.UniversalClient) error) error {
	if !c.IsUp() {
		return ErrDown
	}
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	err := call(ctx, c.client)
	if IsDenied(err) {
		c.lastDenial.Store(&denial{err: err, receivedAt: time.Now()})
	}
	c.recordOutage(ctx, err)
	return err
}

// DoBlocking is like Do, for a call that waits for data.
func (c *Conn) DoBlocking(ctx context.Context, call func(context.Context, redis.UniversalClient) error) error {
	return c.Do(ctx, func(ctx context.Context, _ redis.UniversalClient) error { return call(ctx, c.blockingClient) })
}

// recordOutage marks the connection as down if err, the result of a call with ctx, is an outage.
func (c *Conn) recordOutage(ctx context.Context, err error) {
	if !isOutage(err) || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	if c.isUp.CompareAndSwap(true, false) {
		c.failures <- err
	}
}

// Close stops the health monitor and closes the client, which interrupts blocking reads.
func (c *Conn) Close() error {
	if c == nil {
		return nil
	}
	c.stop()
	<-c.stopped
	return errors.Join(c.client.Close(), c.blockingClient.Close())
}

// monitorHealth polls the memory usage while the server is up, and probes it while it is down.
func (c *Conn) monitorHealth(ctx context.Context) {
	defer close(c.stopped)
	var lastWarning time.Time
	restrictions := restrictionLogger{log: c.log}
	for {
		if c.IsUp() {
			restrictions.logChange(c.GetRestriction())
		}
		var failure error
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.getPollInterval()):
			c.recordOutage(ctx, c.pollMemory(ctx))
			continue
		case failure = <-c.failures:
		}
		shouldWarn := time.Since(lastWarning) > warningInterval
		if shouldWarn {
			lastWarning = time.Now()
			c.log.Warn("redis is unavailable; working from the database until it returns",
				zap.Error(explainProbeError(failure)))
		}
		for failure != nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(probeInterval):
				failure = c.probeServer(ctx)
			}
		}
		c.isUp.Store(true)
		if shouldWarn {
			c.log.Info("redis is back")
		}
	}
}

// probeServer sends a write, because a read-only replica also answers PING. It then updates c.memory.
func (c *Conn) probeServer(ctx context.Context) error {
	writeCtx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	if err := c.client.Set(writeCtx, c.BuildKey("probe"), 1, time.Second).Err(); isOutage(err) {
		return err
	}
	return c.pollMemory(ctx)
}

func explainProbeError(err error) error {
	if _, moved := redis.IsMovedError(err); moved {
		return errors.New("the server is a Cluster node; start the --redis URL with redis+cluster://")
	}
	return err
}
