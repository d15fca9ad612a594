package limiter

import "golang.org/x/sys/unix"

// preferHugePages requests transparent huge pages for arena, so that its first use causes a few page faults instead of
// thousands.
func preferHugePages(arena []byte) {
	// The call is advisory, and fails on kernels without transparent huge pages.
	_ = unix.Madvise(arena, unix.MADV_HUGEPAGE)
}
