// Command aftersave saves a shop's products at once, and does the slow work afterwards in jobs.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9/logging"

	"aftersave/internal/app"
	"aftersave/internal/cli"
	"aftersave/internal/gcpace"
)

// version is set by the linker.
var version = "dev"

func main() {
	gcpace.Start()
	// The Redis client would print every failed dial, and package redisconn already logs the outage once.
	logging.Disable()
	ctx, stopSignalHandling := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process immediately.
	context.AfterFunc(ctx, stopSignalHandling)
	streams := cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	os.Exit(app.Run(ctx, os.Args[1:], streams, version))
}
