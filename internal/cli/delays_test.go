package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/latency"
)

const startedLine = `{"level":"info","ts":"2027-01-02T15:04:05.123Z","msg":"job started",` +
	`"kind":"product.postprocess","source":"save","delay_ms":12.5}` + "\n"

func runDelays(t *testing.T, command Delays, stdin string) (string, error) {
	var out strings.Builder
	command.DelayTarget = 5 * time.Second
	err := command.Run(t.Context(), Streams{In: strings.NewReader(stdin), Out: &out})
	return out.String(), err
}

func TestDelaysReadsPlainGzipAndStdinLogs(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "a.log")
	rotated := filepath.Join(t.TempDir(), "a.log.1.gz")
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, err := compressor.Write([]byte(startedLine))
	require.NoError(t, err)
	require.NoError(t, compressor.Close())
	require.NoError(t, os.WriteFile(rotated, compressed.Bytes(), 0o600))
	require.NoError(t, os.WriteFile(plain, []byte(startedLine), 0o600))

	out, err := runDelays(t, Delays{Files: []string{plain, rotated, "-"}, JSON: true}, startedLine)
	require.NoError(t, err)
	var report latency.LogReport
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	require.EqualValues(t, 3, report.Kinds[0].Count)
	require.Equal(t, 12.5, report.Kinds[0].Max)
	require.True(t, report.Diagnosis.OnTime)
}

func TestDelaysReportsInvalidInput(t *testing.T) {
	_, err := runDelays(t, Delays{}, "some other program's log\n")
	require.ErrorContains(t, err, "found no job lines (lines read: 1)")
	_, err = runDelays(t, Delays{Since: "2027-01-03"}, startedLine)
	require.ErrorContains(t, err, "--since: no job was logged after 2027-01-03T00:00:00Z")
	_, err = runDelays(t, Delays{Since: "15"}, startedLine)
	require.ErrorContains(t, err, `--since: "15" is neither`)
	_, err = runDelays(t, Delays{Files: []string{"missing.log"}}, "")
	require.ErrorContains(t, err, "missing.log")
}

func TestParseSinceAcceptsDurationsAndTimestamps(t *testing.T) {
	now := time.Date(2027, 1, 3, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"24h", "-24h", "1d", "2027-01-02", "2027-01-02 00:00", "2027-01-02T00:00",
		"2027-01-02 00:00:00", "2027-01-02T00:00:00.000Z", "2027-01-02T09:00:00+09:00"} {
		since, err := parseSince(text, now)
		require.NoError(t, err, text)
		require.Equal(t, 24*time.Hour, now.Sub(since), text)
	}
}
