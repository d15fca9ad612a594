package latency

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func newSampleAttempt() Attempt {
	return Attempt{Kind: "product.postprocess", JobID: 9, KeyField: "product_id", Key: 17,
		Source: SourceSave, Number: 1, Delay: 800 * time.Microsecond}
}

func newSampleResult() Result {
	return Result{Outcome: "done", Run: 32400 * time.Microsecond, Total: 33200 * time.Microsecond,
		Steps: []StepTime{{"thumbnails", 31 * time.Millisecond}, {"index", 900 * time.Microsecond}}}
}

// captureLog returns the log output of record, with a delay target of five seconds.
func captureLog(format string, record func(*Recorder)) string {
	var out bytes.Buffer
	log, flush := NewLogger(format, &out)
	record(NewRecorder(log, 5*time.Second))
	flush()
	return out.String()
}

func TestAttemptLogsStartAndFinishLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(45 * time.Millisecond)
		actual := captureLog("json", func(r *Recorder) {
			attempt := newSampleAttempt()
			r.RecordStart(attempt)
			attempt.ExternalID = "A-1"
			attempt.RequestID = "req"
			r.RecordFinish(attempt, newSampleResult())
		})
		require.Equal(t, `{"level":"info","ts":"2000-01-01T00:00:00.045Z","msg":"job started",`+
			`"kind":"product.postprocess","job_id":9,"product_id":17,"source":"save","attempt":1,"delay_ms":0.8}`+"\n"+
			`{"level":"info","ts":"2000-01-01T00:00:00.045Z","msg":"job finished",`+
			`"kind":"product.postprocess","job_id":9,"product_id":17,"external_id":"A-1","request_id":"req",`+
			`"source":"save","attempt":1,"outcome":"done",`+
			`"run_ms":32.4,"total_ms":33.2,"thumbnails_ms":31,"index_ms":0.9}`+"\n", actual)
	})
}

func TestOnlyLateSaveLogsWarning(t *testing.T) {
	actual := captureLog("json", func(r *Recorder) {
		r.RecordStart(Attempt{Source: "save", Delay: 5 * time.Second})
		r.RecordStart(Attempt{Source: "save", Delay: 5001 * time.Millisecond})
		r.RecordStart(Attempt{Source: "import", Delay: time.Hour})
	})
	require.Equal(t, []string{"info", "warn", "info"}, regexp.MustCompile(`info|warn`).FindAllString(actual, -1))
}

func TestControlCharactersAreEscaped(t *testing.T) {
	const text = "x\n\r\x1b[2J{\"msg\":\"job started\"}"
	for _, format := range []string{"json", "console"} {
		actual := captureLog(format, func(r *Recorder) {
			r.RecordFinish(Attempt{ExternalID: text}, Result{Outcome: "retry", Err: errors.New(text)})
			r.log.With().Named("x").Info(text)
		})
		require.Equal(t, 2, strings.Count(actual, "\n"), actual)
		require.False(t, strings.ContainsAny(actual, "\r\x1b"), actual)
	}
}

func TestNoLineIsDroppedUnderLoad(t *testing.T) {
	actual := captureLog("json", func(r *Recorder) {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for range 500 {
					r.RecordStart(newSampleAttempt())
				}
			})
		}
		wg.Wait()
		require.EqualValues(t, 2000, r.TakeCounters()[0].Delay.Count)
		require.Empty(t, r.TakeCounters())
	})
	require.Equal(t, 2000, strings.Count(actual, "\"delay_ms\":0.8}\n"))
}

func TestLinesAreWrittenWithoutFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log, _ := NewLogger("json", &out)
		log.Info("one")
		log.Info("two")
		time.Sleep(batchDelay)
		synctest.Wait()
		require.Equal(t, 2, strings.Count(out.String(), "\n"))
	})
}

func BenchmarkRecordAJob(b *testing.B) {
	log, flush := NewLogger("json", io.Discard)
	defer flush()
	r := NewRecorder(log, time.Second)
	attempt := newSampleAttempt()
	result := newSampleResult()
	b.ReportAllocs()
	for b.Loop() {
		r.RecordStart(attempt)
		r.RecordFinish(attempt, result)
	}
}

func TestSlotUsageIncludesSlotsThatAreStillHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		captureLog("json", func(r *Recorder) {
			r.RecordSlotAcquired("download", "cdn.example")
			time.Sleep(time.Second)
			require.Equal(t, []SlotUsage{
				{Resource: "download", Busy: time.Second},
				{Resource: "download", Host: "cdn.example", Busy: time.Second},
			}, r.TakeSlotUsage())

			time.Sleep(3 * time.Millisecond)
			r.RecordSlotReleased("download", "cdn.example", 1)
			time.Sleep(time.Hour)
			expected := SlotUsage{Resource: "download", Busy: 3 * time.Millisecond, JobCount: 1}
			require.Equal(t, expected, r.TakeSlotUsage()[0])
			require.Empty(t, r.TakeSlotUsage())
			require.Equal(t, 1003*time.Millisecond, r.GetBusyTime("download"))
			require.Zero(t, r.GetBusyTime("cpu"))
		})
	})
}
