package latency

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// hookedOutput calls beforeWrite before each write, and rejects the write if that returns an error.
type hookedOutput struct {
	bytes.Buffer
	beforeWrite func() error
}

func (o *hookedOutput) Write(data []byte) (int, error) {
	if err := o.beforeWrite(); err != nil {
		return 0, err
	}
	return o.Buffer.Write(data)
}

func newReportingWriter(output *hookedOutput) *LineWriter {
	writer := NewLineWriter(output)
	writer.encodeDropReport = func(lineCount int64) []byte { return fmt.Appendf(nil, "dropped %d\n", lineCount) }
	return writer
}

func writeLines(writer *LineWriter, lineCount, lineBytes int) {
	line := []byte(strings.Repeat("x", lineBytes-1) + "\n")
	for range lineCount {
		_, _ = writer.Write(line)
	}
}

func TestSlowReaderLosesNoLine(t *testing.T) {
	t.Parallel()
	for _, lineBytes := range []int{1000, 3 * maxChunkBytes} {
		synctest.Test(t, func(t *testing.T) {
			output := &hookedOutput{}
			writer := newReportingWriter(output)
			peakBytes := 0
			output.beforeWrite = func() error {
				time.Sleep(stallTimeout - time.Second)
				writer.mu.Lock()
				defer writer.mu.Unlock()
				peakBytes = max(peakBytes, writer.buffer.Len())
				return nil
			}
			lineCount := maxBufferBytes / lineBytes / 2
			var writers sync.WaitGroup
			for range 3 {
				writers.Go(func() { writeLines(writer, lineCount, lineBytes) })
			}
			writers.Wait()
			writer.Flush()
			require.Equal(t, 3*lineCount*lineBytes, output.Len())
			require.Zero(t, writer.getDroppedCount())
			require.InDelta(t, maxBufferBytes, peakBytes, float64(lineBytes))
			require.Zero(t, writer.buffer.Cap(), "an empty buffer releases its memory")
		})
	}
}

func TestStalledReaderBlocksOnceAndGetsTheDroppedCount(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		resume := make(chan struct{})
		output := &hookedOutput{beforeWrite: func() error {
			<-resume
			return nil
		}}
		writer := newReportingWriter(output)
		const bufferedCount = maxBufferBytes/maxChunkBytes + 1 // one more is in the blocked write
		start := time.Now()
		writeLines(writer, bufferedCount+70, maxChunkBytes)
		writer.Flush()
		require.Equal(t, batchDelay+stallTimeout, time.Since(start))
		require.EqualValues(t, 70, writer.getDroppedCount())

		close(resume)
		synctest.Wait()
		require.Equal(t, bufferedCount, strings.Count(output.String(), "x\n"))
		require.Equal(t, 1, strings.Count(output.String(), "\ndropped 70\n"))
	})
}

func TestRejectedLinesAreReportedWhenOutputResumes(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"json", "console"} {
		var writeErr error = syscall.ENOSPC
		output := &hookedOutput{beforeWrite: func() error { return writeErr }}
		log, flush := NewLogger(format, output)
		log.Info("first")
		log.Info("second")
		flush()
		require.EqualValues(t, 2, countDroppedLines(log))

		writeErr = nil
		for range 2 {
			log.Info("later")
			flush()
		}
		require.Regexp(
			t, `^.*later.*\n.*warn.*log lines were dropped.*"dropped_lines": ?2}\n.*later.*\n$`, output.String(),
		)
	}
}
