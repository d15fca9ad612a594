//go:build !linux

package limiter

func preferHugePages([]byte) {}
