package apptest

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"aftersave/internal/testenv"
)

// Log collects a process's output.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

// Line is one JSON log line.
type Line map[string]any

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// FormatTail returns the last 4,000 bytes of the output.
func (l *Log) FormatTail() string {
	text := l.String()
	return text[max(len(text)-4000, 0):]
}

// FindLines returns the lines with the given message and, unless it is empty, job kind.
func (l *Log) FindLines(message, kind string) (lines []Line) {
	for text := range strings.Lines(l.String()) {
		var line Line
		if strings.Contains(text, message) && json.Unmarshal([]byte(text), &line) == nil &&
			line["msg"] == message && (kind == "" || line["kind"] == kind) {
			lines = append(lines, line)
		}
	}
	return lines
}

// WaitForURL returns the URL on which the process listens, and fails the test if it exits first.
func (l *Log) WaitForURL(t testing.TB, exited <-chan struct{}) string {
	t.Helper()
	testenv.WaitUntil(t, "the process to listen", func() bool {
		select {
		case <-exited:
			t.Fatalf("the process exited:\n%s", l.FormatTail())
		default:
		}
		return len(l.FindLines("listening", "")) > 0
	})
	return l.FindLines("listening", "")[0]["url"].(string)
}
