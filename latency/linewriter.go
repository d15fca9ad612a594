package latency

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	// batchDelay lets the lines of a short burst share one write.
	batchDelay = 2 * time.Millisecond
	// maxChunkBytes is the size in which a Linux pipe frees space, so a reader's progress shows after each write.
	maxChunkBytes = 4 << 10
	// maxBufferBytes bounds the lines that wait for the reader. It holds those of about 20,000 jobs.
	maxBufferBytes = 8 << 20
	// maxIdleBufferBytes is the capacity that an empty buffer may keep.
	maxIdleBufferBytes = 256 << 10
	// stallTimeout is how long one write may block before the reader counts as stalled.
	stallTimeout = 5 * time.Second
)

// LineWriter buffers lines for an output whose reader may be slow, stalled or gone. When the buffer
// is full, Write waits for a reader that makes progress, and drops the line if the reader is stalled.
// An idle LineWriter has no goroutine and no timer.
type LineWriter struct {
	out io.Writer
	// encodeDropReport returns the line that reports lineCount dropped lines. If it is nil, none is written.
	encodeDropReport func(lineCount int64) []byte

	mu           sync.Mutex
	buffer       bytes.Buffer
	draining     bool
	lastProgress time.Time
	progress     chan struct{} // It is closed at the next write, and nil while no caller waits.
	droppedCount int64

	reportedCount int64 // Only the goroutine of drainBuffer accesses it.
}

// NewLineWriter returns a LineWriter for out. Call Flush before the process exits.
func NewLineWriter(out io.Writer) *LineWriter { return &LineWriter{out: out} }

// Write buffers or drops lines. It never returns an error.
func (w *LineWriter) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.buffer.Len() >= maxBufferBytes {
		if !w.waitForProgress() {
			w.droppedCount += countLines(lines)
			return len(lines), nil
		}
	}
	w.buffer.Write(lines)
	if !w.draining {
		w.draining = true
		w.lastProgress = time.Now()
		time.AfterFunc(batchDelay, w.drainBuffer)
	}
	return len(lines), nil
}

// Flush returns when the buffer is empty or the reader is stalled.
func (w *LineWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.draining {
		if !w.waitForProgress() {
			return
		}
	}
}

func (w *LineWriter) getDroppedCount() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.droppedCount
}

// waitForProgress returns false at once if the reader is stalled. Otherwise it releases mu until
// the next progress or the end of stallTimeout.
func (w *LineWriter) waitForProgress() bool {
	remaining := stallTimeout - time.Since(w.lastProgress)
	if remaining <= 0 {
		return false
	}
	if w.progress == nil {
		w.progress = make(chan struct{})
	}
	progress := w.progress
	w.mu.Unlock()
	defer w.mu.Lock()
	select {
	case <-progress:
	case <-time.After(remaining):
	}
	return true
}

// drainBuffer writes until the buffer is empty. Lines that out rejects, as a closed pipe does, count as dropped.
func (w *LineWriter) drainBuffer() {
	var chunk []byte
	for {
		chunk = w.takeChunk(chunk[:0])
		if len(chunk) == 0 {
			return
		}
		writtenBytes, err := w.out.Write(chunk)
		if err != nil {
			w.mu.Lock()
			w.droppedCount += countLines(chunk[writtenBytes:])
			w.mu.Unlock()
		} else if bytes.HasSuffix(chunk, []byte("\n")) {
			w.reportDroppedLines()
		}
	}
}

// takeChunk records progress, and appends the next bytes to chunk. It splits only a line that exceeds
// maxChunkBytes, so that processes that share a pipe do not interleave within lines.
func (w *LineWriter) takeChunk(chunk []byte) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastProgress = time.Now()
	if w.progress != nil {
		close(w.progress)
		w.progress = nil
	}
	size := min(w.buffer.Len(), maxChunkBytes)
	if index := bytes.LastIndexByte(w.buffer.Bytes()[:size], '\n'); index >= 0 {
		size = index + 1
	}
	w.draining = size > 0
	if !w.draining && w.buffer.Cap() > maxIdleBufferBytes {
		w.buffer = bytes.Buffer{}
	}
	return append(chunk, w.buffer.Next(size)...)
}

// reportDroppedLines writes the number of lines that were dropped since the last report, if any were.
func (w *LineWriter) reportDroppedLines() {
	droppedCount := w.getDroppedCount()
	if droppedCount == w.reportedCount || w.encodeDropReport == nil {
		return
	}
	if _, err := w.out.Write(w.encodeDropReport(droppedCount - w.reportedCount)); err == nil {
		w.reportedCount = droppedCount
	}
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }
