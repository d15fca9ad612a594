package latency

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func buildReport(t require.TestingT, log string, since time.Time) LogReport {
	reader := NewLogReader("product.postprocess", 5*time.Second, since)
	require.NoError(t, reader.ReadLog(strings.NewReader(log)))
	return reader.BuildReport()
}

// simulateLog returns the log of one worker. For a minute, a job with baselineRunTime arrives every 200 ms. Then,
// for 20 s, a job of 100 ms arrives every 40 ms.
func simulateLog(t *testing.T, format string, baselineRunTime time.Duration) (log string) {
	synctest.Test(t, func(*testing.T) {
		log = captureLog(format, func(r *Recorder) {
			due := time.Now()
			runJobs := func(jobs int, gap, run time.Duration) {
				for range jobs {
					time.Sleep(time.Until(due))
					attempt := newSampleAttempt()
					attempt.Delay = time.Since(due)
					r.RecordStart(attempt)
					time.Sleep(run)
					r.RecordFinish(
						attempt,
						Result{Outcome: "done", Run: run, Total: time.Since(due), Steps: []StepTime{{"index", run}}},
					)
					due = due.Add(gap)
				}
			}
			runJobs(300, 200*time.Millisecond, baselineRunTime)
			runJobs(500, 40*time.Millisecond, 100*time.Millisecond)
			r.RecordStart(Attempt{Kind: "product.postprocess", Source: "import", Delay: time.Hour})
		})
	})
	return log
}

func TestReportOfAnOverloadedWorker(t *testing.T) {
	var text strings.Builder
	require.NoError(t, buildReport(t, simulateLog(t, "json", 100*time.Millisecond), time.Time{}).WriteText(&text, true))
	require.Equal(t, `1,601 job lines of 1,601, from 2000-01-01 00:00 to 2000-01-01 00:01 UTC

KIND                 SOURCE  COUNT  P50     P95     P99     MAX
product.postprocess  save    800    5.96 s  27.5 s  29.6 s  29.9 s
product.postprocess  import  1      1h0m0s  1h0m0s  1h0m0s  1h0m0s

WORST MINUTES FOR SAVES  COUNT  P50     P95     P99     MAX
2000-01-01 00:01         500    14.8 s  28.6 s  29.6 s  29.9 s
2000-01-01 00:00         300    0.0 ms  0.0 ms  0.0 ms  0.0 ms

DELAY OF SAVES  COUNT
under 1 ms      301  #####################################
from 1 ms       0
from 10 ms      1    #
from 100 ms     15   ##
from 1 s        150  ###################
from 10 s       333  ########################################

Saves were late, at worst around 2000-01-01 00:01 UTC:
`+"1 worker is busy 100% of the time (25.1 saves arrive a second and 10.0 can finish): "+
		`add 3 workers, for 4 in all, on another machine if the CPUs are full.
`, strings.ReplaceAll(text.String(), "    \n", "\n"))
}

func TestReportIdentifiesSlowerStep(t *testing.T) {
	v := buildReport(t, simulateLog(t, "json", 10*time.Millisecond), time.Time{}).Diagnosis
	require.Contains(t, v.Sentence, "The index step takes 100 ms, up from 10 ms")
}

func TestAllLogFormatsProduceSameReport(t *testing.T) {
	newWrapper := func(key string) func(string) string {
		return func(line string) string {
			object, err := json.Marshal(map[string]string{key: line + "\n", "stream": "stdout"})
			require.NoError(t, err)
			return string(object)
		}
	}
	forms := map[string]func(string) string{
		"plain":   func(line string) string { return line },
		"windows": func(line string) string { return line + "\r" },
		"journald": func(line string) string {
			return "Jan 02 15:04:05 info-host aftersave[41]: " + strings.ReplaceAll(line, "\t", "        ")
		},
		"rsyslog": func(line string) string {
			return "Jan  2 15:04:05 host aftersave[41]: " + strings.ReplaceAll(line, "\t", "#011")
		},
		"compose": func(line string) string {
			return "\x1b[36mworker-1  | \x1b[0m2027-01-02T15:04:05.1Z " + line
		},
		"grep":          func(line string) string { return "logs/a.log:" + line },
		"docker file":   newWrapper("log"),
		"journald json": newWrapper("MESSAGE"),
	}
	expected := buildReport(t, simulateLog(t, "json", time.Millisecond), time.Time{})
	for _, format := range []string{"json", "console"} {
		lines := strings.Split(strings.TrimSpace(simulateLog(t, format, time.Millisecond)), "\n")
		for name, form := range forms {
			var log strings.Builder
			for _, line := range lines {
				log.WriteString(form(line) + "\n")
			}
			require.Equal(t, expected, buildReport(t, log.String(), time.Time{}), "%s, %s", format, name)
		}
	}
}

func TestOtherLinesAreSkipped(t *testing.T) {
	validLine := captureLog("json", func(r *Recorder) { r.RecordStart(newSampleAttempt()) })
	log := "panic: oops\n\n{}\n{\"\n\x00\xff\n" + strings.Repeat("x", 3*maxLineBytes) + validLine +
		validLine[:len(validLine)-3] + "\n" + strings.Replace(validLine, "0.8", "NaN", 1) +
		strings.Replace(validLine, "0.8", "1e300", 1) +
		strings.TrimSpace(validLine)
	require.Equal(
		t,
		[]KindDelay{{"product.postprocess", "save", Summary{1, 0.8, 0.8, 0.8, 0.8}}},
		buildReport(t, log, time.Time{}).Kinds,
	)
	require.True(t, buildReport(t, "hello\n", time.Time{}).IsEmpty())
}

func TestSinceExcludesEarlierLines(t *testing.T) {
	report := buildReport(t, simulateLog(t, "console", time.Millisecond), time.Date(2000, 1, 1, 0, 1, 0, 0, time.UTC))
	require.EqualValues(t, 500, report.Kinds[0].Count)
}

func TestUserInputDoesNotAffectCounters(t *testing.T) {
	fragments := rapid.SampledFrom([]string{`"`, `\`, "\n", "\t", `"delay_ms":9e6,`, `"msg":"job started",`,
		`"kind":"x"`,
		`x_ms":5,`, `{"`, "}", "Z info ", `"source":"import"`, "_ms", ":"})
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(fragments).Draw(t, "text"), "")
		log := captureLog(rapid.SampledFrom([]string{"json", "console"}).Draw(t, "format"), func(r *Recorder) {
			attempt := newSampleAttempt()
			result := newSampleResult()
			attempt.ExternalID = text
			attempt.RequestID = text
			result.Err = errors.New(text)
			r.RecordStart(attempt)
			r.RecordFinish(attempt, result)
			r.log.Info(text)
		})
		reader := NewLogReader("product.postprocess", time.Second, time.Time{})
		require.NoError(t, reader.ReadLog(strings.NewReader(log)))
		expected := JobCounters{Kind: "product.postprocess", Source: "save"}
		expected.Delay.Observe(newSampleAttempt().Delay)
		expected.recordResult(newSampleResult())
		require.Equal(t, JobCountersList{&expected}, reader.counters)
	})
}

func TestStallIsReportedWithoutJobLines(t *testing.T) {
	stall := Diagnose(Evidence{Target: 5 * time.Second, Waiting: 3, OldestWaiting: time.Minute})
	for _, format := range []string{"json", "console"} {
		report := buildReport(t, captureLog(format, func(r *Recorder) {
			r.LogDiagnosis(stall)
			r.LogDiagnosis(Diagnosis{Cause: CauseCatchingUp, OldestWaitingMS: 1e6})
		}), time.Time{})
		require.False(t, report.IsEmpty())
		require.Equal(t, stall, report.Diagnosis)
	}
}

func TestEvictionKeepsMinuteWithHighestDelay(t *testing.T) {
	var log strings.Builder
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 2 * maxMinuteCount {
		fmt.Fprintf(&log,
			`{"ts":%q,"msg":"job started","kind":"product.postprocess","source":"save","delay_ms":%d}`+"\n",
			start.Add(time.Duration(i)*time.Minute).Format(time.RFC3339), 9000-i)
	}
	reader := NewLogReader("product.postprocess", 5*time.Second, time.Time{})
	require.NoError(t, reader.ReadLog(strings.NewReader(log.String())))
	require.LessOrEqual(t, len(reader.minutes.byStart), maxMinuteCount)
	require.Equal(t, start, reader.BuildReport().WorstMinutes[0].Minute)
}

func BenchmarkReadAMillionLines(b *testing.B) {
	for _, format := range []string{"json", "console"} {
		log := []byte(captureLog(format, func(r *Recorder) {
			for i := range 5000 {
				attempt := newSampleAttempt()
				attempt.Delay = time.Duration(i*i) * time.Microsecond
				attempt.RequestID = "4bf92f3577b34da6a3ce929d0e0e4736"
				r.RecordStart(attempt)
				r.RecordFinish(attempt, newSampleResult())
			}
		}))
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				reader := NewLogReader("product.postprocess", time.Second, time.Time{})
				for range 100 {
					require.NoError(b, reader.ReadLog(bytes.NewReader(log)))
				}
				require.EqualValues(b, 1e6, reader.BuildReport().JobLines)
			}
		})
	}
}
