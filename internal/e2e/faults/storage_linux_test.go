package faults

import (
	"testing"

	"golang.org/x/sys/unix"

	"aftersave/internal/testenv"
)

// RLIMIT_FSIZE causes a partial write, as a full disk does, and requires no mount.
func TestStorageFull(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	pid := f.startServer().pid
	limit := func(bytes uint64) func() error {
		return func() error {
			return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
		}
	}
	f.runStorageOutage(limit(100), limit(unix.RLIM_INFINITY))
}
