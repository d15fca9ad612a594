// Package turbo calls libjpeg-turbo, which it loads at run time. It uses only the TurboJPEG 2 API, which version 3 also
// exports.
package turbo

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

// Library is a loaded libturbojpeg. It is safe for concurrent use.
type Library struct {
	// Name is the library's name and major version.
	Name string

	initCompress     func() uintptr
	initDecompress   func() uintptr
	destroy          func(handle uintptr) int32
	getErrorText     func(handle uintptr) string
	decompressPixels func(
		handle uintptr, jpeg *byte, size uint, pixels *byte, width, stride, height, format, flags int32,
	) int32
	decompressPlanes func(
		handle uintptr, jpeg *byte, size uint, planes *[3]*byte, width int32, strides *[3]int32, height, flags int32,
	) int32
	compressPlanes func(
		handle uintptr, planes *[3]*byte, width int32, strides *[3]int32, height, sampling int32, jpeg **byte,
		size *uint, quality, flags int32,
	) int32
}

// LoadLibrary loads libturbojpeg from the installation paths of the common package managers.
func LoadLibrary() (*Library, error) {
	paths := []string{"libturbojpeg.so.0", "/opt/libjpeg-turbo/lib64/libturbojpeg.so.0"}
	if runtime.GOOS == "darwin" {
		paths = []string{
			"/opt/homebrew/lib/libturbojpeg.0.dylib", "/usr/local/lib/libturbojpeg.0.dylib",
			"/opt/local/lib/libturbojpeg.0.dylib", "/opt/libjpeg-turbo/lib/libturbojpeg.0.dylib",
		}
	}
	var firstErr error
	for _, path := range paths {
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return bindFunctions(handle)
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return nil, firstErr
}

func bindFunctions(handle uintptr) (*Library, error) {
	l := &Library{Name: "libjpeg-turbo 2"}
	functions := map[string]any{
		"tjInitCompress":          &l.initCompress,
		"tjInitDecompress":        &l.initDecompress,
		"tjDestroy":               &l.destroy,
		"tjGetErrorStr2":          &l.getErrorText,
		"tjDecompress2":           &l.decompressPixels,
		"tjDecompressToYUVPlanes": &l.decompressPlanes,
		"tjCompressFromYUVPlanes": &l.compressPlanes,
	}
	for name, function := range functions {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return nil, fmt.Errorf("libturbojpeg is older than 2.0: %w", err)
		}
		purego.RegisterFunc(function, symbol)
	}
	if _, err := purego.Dlsym(handle, "tj3Init"); err == nil {
		l.Name = "libjpeg-turbo 3"
	}
	// By default, glibc retains the freed coefficient buffers of progressive JPEGs, up to 64 MB per thread. A fixed
	// M_MMAP_THRESHOLD of 512 KB makes free unmap them.
	if mallopt, err := purego.Dlsym(handle, "mallopt"); err == nil {
		mmapThreshold := -3
		purego.SyscallN(mallopt, uintptr(mmapThreshold), 512<<10)
	}
	return l, nil
}

// Callers distinguish these errors. The library reports warnings as failures, identified only by their text.
var (
	// ErrExtraneousBytes means that all pixels were decoded and some bytes were skipped. The library does not report
	// any later warning.
	ErrExtraneousBytes = errors.New("extraneous bytes before a marker")
	// ErrOutOfMemory means that an allocation failed in the library.
	ErrOutOfMemory = errors.New("libjpeg-turbo is out of memory")
)

// runOperation calls operation with a handle from newHandle, and converts a nonzero result to an error.
func (l *Library) runOperation(newHandle func() uintptr, operation func(handle uintptr) int32) error {
	runtime.LockOSThread() // The library's error text is thread-local.
	defer runtime.UnlockOSThread()
	handle := newHandle()
	if handle == 0 {
		return ErrOutOfMemory
	}
	defer l.destroy(handle)
	if operation(handle) == 0 {
		return nil
	}
	text := l.getErrorText(handle)
	switch {
	case strings.Contains(text, "extraneous bytes before marker"):
		return ErrExtraneousBytes
	case strings.Contains(text, "Insufficient memory"), strings.Contains(text, "Memory allocation failure"):
		return ErrOutOfMemory
	default:
		return errors.New(text)
	}
}
