package e2e_test

import (
	"flag"
	"testing"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for jobs and timers, so the parallelism exceeds the CPU count.
	_ = flag.Set("test.parallel", "6")
	m.Run()
}
