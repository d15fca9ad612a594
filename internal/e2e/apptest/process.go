package apptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// BuildBinary compiles aftersave, with the given flags of `go build`, and returns its path.
func BuildBinary(t testing.TB, flags ...string) string {
	binary, err := BuildBinaryIn(t.TempDir(), flags...)
	require.NoError(t, err)
	return binary
}

// BuildBinaryIn is BuildBinary for a binary that outlives one test.
func BuildBinaryIn(dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "aftersave")
	args := append(append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary}, flags...), "aftersave")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build aftersave: %w\n%s", err, output)
	}
	return binary, nil
}

// Process is a program that runs outside the test's own process.
type Process struct {
	*Client // WaitUntilListening sets it.

	Log    *Log
	Exited chan struct{}

	t       testing.TB
	process *os.Process
}

// StartProcess starts command, and kills it when the test ends.
func StartProcess(t testing.TB, command *exec.Cmd) *Process {
	p := &Process{t: t, Log: &Log{}, Exited: make(chan struct{})}
	command.Stdout = p.Log
	command.Stderr = p.Log
	require.NoError(t, command.Start())
	p.process = command.Process
	go func() {
		_ = command.Wait() // Most processes are killed, so the exit status is ignored.
		close(p.Exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// WaitUntilListening waits until the process, an aftersave, accepts requests.
func (p *Process) WaitUntilListening() *Process {
	p.t.Helper()
	p.Client = NewClient(p.t, p.Log.WaitForURL(p.t, p.Exited))
	return p
}

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	_ = p.process.Kill() // The process may already have exited.
	<-p.Exited
}

func (p *Process) Signal(signal syscall.Signal) { require.NoError(p.t, p.process.Signal(signal)) }

// Pause sends SIGSTOP, and waits until every thread has stopped.
func (p *Process) Pause() {
	p.Signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, err := syscall.Wait4(p.process.Pid, &status, syscall.WUNTRACED, nil)
	require.NoError(p.t, err)
}

// Usage is the CPU time and memory that a process has used.
type Usage struct {
	CPU                time.Duration
	ResidentMB, PeakMB float64
	// AnonymousMB leaves out the pages of the binary, which the kernel can drop and read again.
	AnonymousMB float64
}

// ReadUsage works on Linux only.
func (p *Process) ReadUsage() Usage {
	process, err := procfs.NewProc(p.process.Pid)
	require.NoError(p.t, err)
	stat, err := process.Stat()
	require.NoError(p.t, err)
	status, err := process.NewStatus()
	require.NoError(p.t, err)
	const megabyte = 1 << 20
	return Usage{
		CPU: time.Duration(stat.CPUTime() * float64(time.Second)),
		ResidentMB: float64(
			status.VmRSS,
		) / megabyte,
		PeakMB:      float64(status.VmHWM) / megabyte,
		AnonymousMB: float64(status.RssAnon) / megabyte,
	}
}
