// Command withservers runs its arguments with a private MariaDB and Redis, then removes both.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"aftersave/internal/testenv"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	mysql, err := testenv.StartMySQL()
	if err != nil {
		return err
	}
	defer mysql.Close()
	redis, err := testenv.StartRedis("")
	if err != nil {
		return err
	}
	defer redis.Close()

	command := exec.CommandContext(ctx, args[0], args[1:]...)
	// The command may have processes of its own to stop.
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 10 * time.Second
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Env = append(os.Environ(), testenv.MySQLVariable+"="+mysql.Addr, testenv.RedisVariable+"="+redis.Addr)
	return command.Run()
}
