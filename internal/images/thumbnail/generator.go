// Package thumbnail converts an uploaded image to four sRGB JPEG thumbnails, with its orientation applied.
//
// The intermediate format is planar YCbCr 4:2:0, which is the JPEG encoder's input. A camera photo is therefore never
// converted to RGB, and orientation and color correction are applied only at thumbnail size.
package thumbnail

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"runtime"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/decode"
	"aftersave/internal/images/thumbnail/heif"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/images/thumbnail/turbo"
)

// Generator generates thumbnails. It is safe for concurrent use; calls block until a core and memory are available.
type Generator struct {
	options                       Options
	codec                         Codec
	turbo                         *turbo.Library // It is nil if the Go codec is in use.
	pool                          *limiter.Pool
	lanczosFilter, triangleFilter *resample.Filter
	colorTables                   colorspace.TableCache
	isChild                       bool
	libheif                       *heif.Library // It is nil in the parent process, and if libheif is not installed.
}

// Codec describes the JPEG codec in use.
type Codec struct {
	Name string
	// IsFallback is true if the slower built-in codec is in use.
	IsFallback bool
	// Recommendation explains how to enable libjpeg-turbo. It is empty if that library is in use.
	Recommendation string
}

// New loads libjpeg-turbo unless options.Builtin is set. The options must have passed Validate.
func New(options Options) *Generator {
	m := &Generator{
		options: options,
		codec: Codec{
			Name:           "Go",
			IsFallback:     true,
			Recommendation: "leave out --builtin-codecs to use libjpeg-turbo",
		},
		pool:           limiter.NewPool(runtime.GOMAXPROCS(0), options.MemoryMB<<20),
		lanczosFilter:  resample.NewLanczos3Filter(),
		triangleFilter: resample.NewTriangleFilter(),
	}
	if options.Builtin {
		return m
	}
	library, err := turbo.LoadLibrary()
	if err != nil {
		m.codec.Recommendation = fmt.Sprintf("photos take several times longer without libjpeg-turbo: "+
			"install libturbojpeg0 (Debian), libturbojpeg (Ubuntu), turbojpeg (Fedora) or jpeg-turbo (Homebrew); %v",
			err)
		return m
	}
	m.turbo = library
	m.codec = Codec{Name: library.Name}
	return m
}

// GetCodec returns the JPEG codec in use, for the start-up log.
func (m *Generator) GetCodec() Codec {
	return m.codec
}

// ComputeFingerprint returns a CRC-32, in 8 hexadecimal digits, of the options that affect the output: Sizes and
// Quality.
func (m *Generator) ComputeFingerprint() string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, m.options.Sizes, m.options.Quality)))
}

// GenerateThumbnails returns the thumbnails of the image in source, which has size bytes. A permanent failure is a
// *PermanentError. Any other error comes from ctx, source or the operating system, and is retryable.
func (m *Generator) GenerateThumbnails(ctx context.Context, source io.ReaderAt, size int64) (Set, error) {
	file := decode.NewSource(source, size)
	header, err := decode.ReadHeader(file)
	var thumbnails Set
	if err == nil {
		reservation, acquireErr := m.pool.Acquire(ctx, m.estimateTotalMemory(header, int(size)))
		if acquireErr != nil {
			return Set{}, acquireErr
		}
		defer reservation.Release()
		if m.requiresChildProcess(header) {
			thumbnails, err = m.renderInChild(ctx, file, reservation)
		} else {
			thumbnails, err = m.renderThumbnails(header, reservation)
		}
	}
	switch {
	case file.Err() != nil:
		return Set{}, fmt.Errorf("read image: %w", file.Err())
	case err == nil:
		return thumbnails, nil
	case ctx.Err() != nil:
		return Set{}, ctx.Err()
	case errors.Is(err, turbo.ErrOutOfMemory) || errors.Is(err, errChildProcess):
		return Set{}, err
	}
	return Set{}, convertDecodeError(header.Format, err)
}

func (m *Generator) requiresChildProcess(header decode.Header) bool {
	return header.IsHEIF() && !m.isChild
}

// estimateTotalMemory returns the memory usage of this process and of any child process, for a file of fileSize bytes.
func (m *Generator) estimateTotalMemory(header decode.Header, fileSize int) limiter.MemoryEstimate {
	estimate := m.estimateMemory(header)
	if !m.requiresChildProcess(header) {
		return estimate
	}
	return limiter.MemoryEstimate{
		Arena:    fileSize,
		Heap:     2 * fileSize,
		External: childBaseMemory + 2*fileSize + estimate.Arena + estimate.Heap,
	}
}
