// Package faults injects faults into the binary and its dependencies, and then asserts that the jobs of every
// acknowledged save completed. Its tests assert outcomes and order; its benchmarks measure latency.
package faults

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"aftersave/internal/e2e/apptest"
)

// binaryVariable is the environment variable with the path of the binary. If it is unset, TestMain builds one.
const binaryVariable = "AFTERSAVE_TEST_BINARY"

func TestMain(m *testing.M) {
	// The tests mostly wait for leases and timeouts, so the parallelism exceeds the CPU count.
	_ = flag.Set("test.parallel", "10")
	if err := runWithBinary(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBinary(m *testing.M) error {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "aftersave-faults-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		binary, err := apptest.BuildBinaryIn(dir)
		if err != nil {
			return err
		}
		if err := os.Setenv(binaryVariable, binary); err != nil {
			return err
		}
	}
	m.Run() // The test binary exits with the result of Run when TestMain returns.
	return nil
}
