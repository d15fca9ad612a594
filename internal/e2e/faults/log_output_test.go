package faults

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// pipedProcess is a serve process whose standard output and standard error are one named pipe.
type pipedProcess struct {
	*apptest.Client
	t        *testing.T
	command  *exec.Cmd
	exited   chan struct{}
	pipePath string
	reader   *os.File
}

// startPipedProcess starts the process on a pipe that is already full, as after a restart under a stalled collector.
// The process generates its token, so it also writes the first-run text to standard error.
func startPipedProcess(t *testing.T) *pipedProcess {
	p := &pipedProcess{t: t, exited: make(chan struct{}), pipePath: filepath.Join(t.TempDir(), "output")}
	require.NoError(t, syscall.Mkfifo(p.pipePath, 0o600))
	p.openReader()
	fillPipe(t, p.pipePath)
	writer, err := os.OpenFile(p.pipePath, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer writer.Close()

	address, err := testenv.FindFreeAddress()
	require.NoError(t, err)
	dataDirectory := t.TempDir()
	p.command = exec.Command(os.Getenv(binaryVariable), "serve", "--listen", address, "--data", dataDirectory)
	p.command.Stdout = writer
	p.command.Stderr = writer
	require.NoError(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // waitForExit checks the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.command.Process.Kill() // The process may have exited.
		<-p.exited
	})

	p.Client = apptest.NewClient(t, "http://"+address)
	testenv.WaitUntil(t, "the process to listen", func() bool {
		_, err := p.SendRequest(http.MethodGet, "/healthz", nil)
		return err == nil
	})
	token, err := os.ReadFile(filepath.Join(dataDirectory, "token"))
	require.NoError(t, err)
	p.Token = strings.TrimSpace(string(token))
	return p
}

func fillPipe(t *testing.T, path string) {
	descriptor, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(t, err)
	for err == nil {
		_, err = syscall.Write(descriptor, []byte(strings.Repeat("\n", 512)))
	}
	require.ErrorIs(t, err, syscall.EAGAIN)
	require.NoError(t, syscall.Close(descriptor))
}

func (p *pipedProcess) openReader() {
	reader, err := os.OpenFile(p.pipePath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(p.t, err)
	p.t.Cleanup(func() { _ = reader.Close() })
	p.reader = reader
}

func (p *pipedProcess) sendSIGTERM() { require.NoError(p.t, p.command.Process.Signal(syscall.SIGTERM)) }

func (p *pipedProcess) waitForExit() {
	select {
	case <-p.exited:
		require.Zero(p.t, p.command.ProcessState.ExitCode())
	case <-time.After(90 * time.Second):
		p.t.Fatal("the process did not exit after SIGTERM")
	}
}

func (p *pipedProcess) getDroppedCount() int {
	metrics := p.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body
	match := regexp.MustCompile(`\naftersave_log_dropped_lines_total (\d+)`).FindSubmatch(metrics)
	require.NotNil(p.t, match)
	count, err := strconv.Atoi(string(match[1]))
	require.NoError(p.t, err)
	return count
}

// overflowProductCount products log about 10 MB, which exceeds the buffer of 8 MiB.
const overflowProductCount = 13_000

func (p *pipedProcess) importProducts() {
	var csv strings.Builder
	csv.WriteString("external_id,name\n")
	for index := range overflowProductCount {
		// JSON escapes each backslash, which doubles the length of the id in the log.
		fmt.Fprintf(&csv, "%d%s,Mug\n", index, strings.Repeat(`\`, 180))
	}
	path := filepath.Join(p.t.TempDir(), "products.csv")
	require.NoError(p.t, os.WriteFile(path, []byte(csv.String()), 0o600))
	p.MustRunCommand("import", path)
	p.WaitUntilIdle()
}

type logSummary struct{ delayLineCount, reportedDropCount int }

// readLog reads until the process exits, and pauses after each 64 KiB.
func (p *pipedProcess) readLog(pause time.Duration) (summary logSummary) {
	scanner := bufio.NewScanner(p.reader)
	for byteCount := 0; scanner.Scan(); {
		var line struct {
			Message      string `json:"msg"`
			Kind         string `json:"kind"`
			DroppedLines int    `json:"dropped_lines"`
		}
		_ = json.Unmarshal(scanner.Bytes(), &line) // The first-run text is not JSON.
		summary.reportedDropCount += line.DroppedLines
		if line.Message == "job started" && line.Kind == product.PostprocessKind {
			summary.delayLineCount++
		}
		byteCount += len(scanner.Bytes())
		if byteCount > 64<<10 {
			byteCount = 0
			time.Sleep(pause)
		}
	}
	return summary
}

func TestUnreadOutputStopsNeitherJobsNorShutdown(t *testing.T) {
	t.Parallel()
	p := startPipedProcess(t)
	p.WaitUntilProcessed(p.CreateProduct(buildProductBody("Mug")).ID)
	p.sendSIGTERM()
	p.waitForExit()
}

func TestLogBufferOverflowIsCountedAndReported(t *testing.T) {
	t.Parallel()
	p := startPipedProcess(t)
	p.importProducts()
	droppedCount := p.getDroppedCount()
	require.Positive(t, droppedCount)

	// Output resumes before SIGTERM: reading more than the pipe holds proves that the process writes again.
	var head strings.Builder
	for !strings.Contains(head.String(), `"dropped_lines":`) {
		_, err := io.CopyN(&head, p.reader, 128<<10)
		require.NoError(t, err)
	}
	dropPattern := regexp.MustCompile(`"msg":"log lines were dropped","dropped_lines":(\d+)`)
	match := dropPattern.FindStringSubmatch(head.String())
	reportedCount, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	require.GreaterOrEqual(t, reportedCount, droppedCount)
	require.LessOrEqual(t, reportedCount, p.getDroppedCount())
}

func TestClosedOutputStopsNeitherJobsNorShutdown(t *testing.T) {
	t.Parallel()
	p := startPipedProcess(t)
	require.NoError(t, p.reader.Close())
	p.WaitUntilProcessed(p.CreateProduct(buildProductBody("Mug")).ID)
	testenv.WaitUntil(t, "dropped lines", func() bool { return p.getDroppedCount() > 0 })
	droppedCount := p.getDroppedCount()

	p.openReader()
	p.sendSIGTERM()
	require.GreaterOrEqual(t, p.readLog(0).reportedDropCount, droppedCount)
	p.waitForExit()
}

func TestSlowReaderGetsEveryDelayLine(t *testing.T) {
	t.Parallel()
	p := startPipedProcess(t)
	summary := make(chan logSummary, 1)
	go func() { summary <- p.readLog(100 * time.Millisecond) }()
	p.importProducts()
	p.sendSIGTERM()
	p.waitForExit()
	require.Equal(t, logSummary{delayLineCount: overflowProductCount}, <-summary)
}
