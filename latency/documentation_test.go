//go:build servers

package latency

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// buildDocumentationLog returns the log that the examples in docs/operations.md use: a minute of on-time saves
// with one retry, then late saves and an import.
func buildDocumentationLog(t *testing.T) (log string) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 2, 15, 4, 0, 0, time.UTC)))
		log = captureLog("json", func(r *Recorder) {
			for i := range int64(40) {
				attempt := newSampleAttempt()
				result := newSampleResult()
				attempt.Key = i + 1
				switch {
				case i == 16:
					attempt.RequestID = "4bf92f3577b34da6a3ce929d0e0e4736"
				case i == 20:
					result.Outcome = "retry"
					result.Err = errors.New("image storage is unavailable")
				case i == 39:
					attempt.Source = "import"
					attempt.Delay = time.Minute
				case i >= 36:
					attempt.Delay = time.Duration(i-30) * time.Second
				}
				r.RecordStart(attempt)
				r.RecordFinish(attempt, result)
				time.Sleep(2 * time.Second)
			}
			r.LogDiagnosis(Diagnose(Evidence{Target: 5 * time.Second, Waiting: 3, OldestWaiting: 12 * time.Second}))
		})
	})
	return log
}

func TestDocumentedCommandsProduceDocumentedOutput(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "aftersave.log"), []byte(buildDocumentationLog(t)), 0o600))
	documentation, err := os.ReadFile("../docs/operations.md")
	require.NoError(t, err)

	// The pattern matches a command, its indented continuation lines, and its output.
	examples := regexp.MustCompile(
		"(?m)^\\$ ((?:grep|jq) .*\n(?:  .*\n)*)((?:[^`\n].*\n)*)",
	).FindAllStringSubmatch(string(documentation), -1)
	require.GreaterOrEqual(t, len(examples), 8)
	for _, example := range examples {
		command := exec.CommandContext(t.Context(), "bash", "-o", "pipefail", "-c", example[1])
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s%s", example[1], output)
		require.Equal(t, example[2], string(output), example[1])
	}
}
