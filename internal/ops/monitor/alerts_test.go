//go:build servers

package monitor

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/source"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

func runPromtool(t *testing.T, input string, args ...string) {
	program, err := testenv.FindProgram("promtool")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestAlertsFireOnlyOnFailures(t *testing.T) {
	runPromtool(t, "", "check", "rules", "../../../deploy/alerts.yml")
	runPromtool(t, "", "test", "rules", "testdata/alerts_test.yml")
}

func TestAlertsAndDocsReferenceExportedMetrics(t *testing.T) {
	p := newTestProcess(t, testenv.NewMySQLBackend(t), 1, time.Hour, runNoopStep)
	p.config.ReadSourceSummary = func(context.Context) (source.Summary, error) {
		return source.Summary{View: "shop.catalog"}, nil
	}
	p.enqueueJobs(t, jobs.SourceSave, 1, 1)
	p.runWorkersUntil(t, isDrained)
	scraped := p.scrapeMetrics()
	runPromtool(t, scraped, "check", "metrics")
	for _, path := range []string{"../../../deploy/alerts.yml", "../../../docs/operations.md"} {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`aftersave_[a-z_]+`).FindAllString(string(text), -1) {
			require.Contains(t, scraped, "\n"+name, path)
		}
	}
}
