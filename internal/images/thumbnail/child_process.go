package thumbnail

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"aftersave/internal/images/thumbnail/decode"
	"aftersave/internal/images/thumbnail/heif"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/validation"
)

// HEIC and AVIF files are decoded in a child process that runs this executable, for three reasons. The Go runtime
// cannot preempt the WebAssembly code of the built-in decoders, so a garbage collection would block every request until
// it returns. libheif can crash on corrupt data. Neither returns its memory to the operating system.

const (
	childEnvironmentVariable = "AFTERSAVE_THUMBNAIL_CHILD"
	// childBaseMemory is the child's memory usage before decoding: the executable and a compiled decoder.
	childBaseMemory = 64 << 20
	// childTimeout is several times the single-core decoding time of the largest accepted image.
	childTimeout = 10 * time.Minute
)

type childRequest struct {
	Options   Options
	CoreCount int
	File      []byte
}

type childResponse struct {
	Thumbnails  Set
	ImageError  *PermanentError
	SystemError string
}

//nolint:gochecknoinits // Every executable that links this package, including tests, must be able to run as the child.
func init() {
	if os.Getenv(childEnvironmentVariable) == "" {
		return
	}
	if err := serveChildRequest(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveChildRequest(in io.Reader, out io.Writer) error {
	var request childRequest
	if err := gob.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("read request: %w", err)
	}
	runtime.GOMAXPROCS(request.CoreCount)
	// WebAssembly memory grows by copying. Near the memory limit, the runtime releases each old copy immediately.
	debug.SetMemoryLimit(childBaseMemory + 2*int64(len(request.File)))
	m := New(request.Options)
	m.isChild = true
	if !request.Options.Builtin {
		m.libheif = heif.LoadLibrary()
	}
	thumbnails, err := m.GenerateThumbnails(
		context.Background(),
		bytes.NewReader(request.File),
		int64(len(request.File)),
	)
	response := childResponse{Thumbnails: thumbnails}
	if imageErr, ok := errors.AsType[*PermanentError](err); ok {
		response.ImageError = imageErr
	} else if err != nil {
		response.SystemError = err.Error()
	}
	return gob.NewEncoder(out).Encode(response)
}

// errChildProcess wraps a retryable failure of the child process that the image did not cause.
var errChildProcess = errors.New("run the image decoder")

func (m *Generator) renderInChild(
	ctx context.Context,
	file *decode.Source,
	reservation *limiter.Reservation,
) (Set, error) {
	data, err := file.ReadAll(reservation.AllocateBytes, 0)
	if err != nil {
		return Set{}, err
	}
	idleCores := reservation.AcquireIdleCores(limiter.MaxWorkers)
	defer reservation.ReleaseCores(idleCores)
	response, err := runChildProcess(ctx, childRequest{Options: m.options, CoreCount: 1 + idleCores, File: data})
	switch {
	case err != nil:
		return Set{}, err
	case response.SystemError != "":
		return Set{}, fmt.Errorf("%w: %s", errChildProcess, response.SystemError)
	case response.ImageError != nil:
		return Set{}, response.ImageError
	}
	return response.Thumbnails, nil
}

func runChildProcess(ctx context.Context, request childRequest) (childResponse, error) {
	var stdin, stdout bytes.Buffer
	if err := gob.NewEncoder(&stdin).Encode(request); err != nil {
		return childResponse{}, fmt.Errorf("%w: %w", errChildProcess, err)
	}
	executable, err := getExecutablePath()
	if err != nil {
		return childResponse{}, fmt.Errorf("%w: %w", errChildProcess, err)
	}
	ctx, cancel := context.WithTimeout(ctx, childTimeout)
	defer cancel()
	child := exec.CommandContext(ctx, executable)
	child.Args = []string{"aftersave-decoder"}
	child.Env = append(os.Environ(), childEnvironmentVariable+"=1")
	child.Stdin = &stdin
	child.Stdout = &stdout
	// In its own process group, the child does not receive the terminal's SIGINT, so running jobs can finish.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := child.Run(); err != nil {
		return childResponse{}, classifyChildError(ctx, err)
	}
	var response childResponse
	if err := gob.NewDecoder(&stdout).Decode(&response); err != nil {
		return childResponse{}, fmt.Errorf("%w: %w", errChildProcess, err)
	}
	return response, nil
}

func getExecutablePath() (string, error) {
	if runtime.GOOS == "linux" {
		// This link refers to the running executable even after an upgrade has replaced its file.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// classifyChildError wraps err in errChildProcess if the child did not start or received SIGTERM, SIGINT or SIGHUP. It
// attributes any other failure to the image.
func classifyChildError(ctx context.Context, err error) error {
	exitErr, hasStarted := errors.AsType[*exec.ExitError](err)
	if !hasStarted {
		return fmt.Errorf("%w: %w", errChildProcess, err)
	}
	if ctx.Err() != nil {
		return newPermanentError(validation.CodeImageDecodeTimeout, nil)
	}
	status, _ := exitErr.Sys().(syscall.WaitStatus)
	switch status.Signal() {
	case syscall.SIGKILL:
		return newPermanentError(validation.CodeImageDecoderKilled, nil)
	case syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP:
		return fmt.Errorf("%w: %w", errChildProcess, err)
	}
	return errors.New("it crashed the decoder")
}
