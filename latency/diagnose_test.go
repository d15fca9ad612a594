package latency

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func buildCounters(jobs int, delay, run time.Duration) JobCounters {
	var t JobCounters
	for range jobs {
		t.Delay.Observe(delay)
		t.recordResult(Result{Outcome: "done", Run: run, Steps: []StepTime{{"thumbnails", run}, {"index", 0}}})
	}
	return t
}

// buildOverloadEvidence describes one worker that completes 10 saves per second while 30 arrive.
func buildOverloadEvidence() Evidence {
	return Evidence{
		Target:            5 * time.Second,
		Saves:             buildCounters(150, 8*time.Second, 100*time.Millisecond),
		ArrivalsPerSecond: 30,
		Waiting:           300,
		OldestWaiting:     10 * time.Second,
		Workers:           1,
		BusyShare:         1,
		Bottleneck: Bottleneck{
			Resource: "cpu", Waiting: 300, Slots: 1, ProcessCount: 1, BusyShare: 1,
			HoldTime: 100 * time.Millisecond, ArrivalsPerSecond: 30,
		},
		CPU: &CPUUsage{Utilization: 0.1, WorkerCPUs: 0.1, IdleCPUs: 1.8},
	}
}

func TestDiagnose(t *testing.T) {
	setOnTime := func(evidence *Evidence) {
		evidence.Saves = buildCounters(150, time.Millisecond, time.Millisecond)
		evidence.Waiting = 0
		evidence.OldestWaiting = 0
		evidence.Bottleneck = Bottleneck{}
	}
	addWorkers := func(evidence *Evidence) {
		evidence.Workers = 4
		evidence.Bottleneck.Slots = 4
	}
	waitFor := func(resource, host string) func(*Evidence) {
		return func(evidence *Evidence) {
			evidence.Bottleneck.Resource = resource
			evidence.Bottleneck.Host = host
		}
	}
	failingHost := Problem{
		Cause: CauseImagesFailing, Severity: SeverityCritical, Resource: "download", Host: "cdn.example",
		Sentence: "Fix cdn.example.",
	}
	for _, testCase := range []struct {
		name         string
		change       func(*Evidence)
		cause        Cause
		onTime       bool
		expectedText string
	}{
		{"on time", setOnTime, CauseNone, true, "95% started within 1.0 ms, against a target of 5 s"},
		{"busy", func(*Evidence) {}, CauseWorkersBusy, false,
			"1 worker is busy 100% of the time (30.0 saves arrive a second and 10.0 can finish, " +
				"with 300 waiting): add 3 workers, for 4 in all."},
		{
			"large backlog",
			func(evidence *Evidence) { evidence.Bottleneck.Waiting = 3000 },
			CauseWorkersBusy,
			false,
			"for 8 in all.",
		},
		{"full CPUs", func(evidence *Evidence) { evidence.CPU = &CPUUsage{Utilization: 1, WorkerCPUs: 1} },
			CauseCPUsFull, false,
			"would not help, so run `aftersave work` on another machine with at least 3 CPUs."},
		{
			"waiting jobs on a busy machine",
			func(evidence *Evidence) { evidence.CPU = &CPUUsage{Utilization: 1, WorkerCPUs: 0.02} },
			CauseWorkersBusy,
			false,
			"for 4 in all.",
		},
		{"CPUs for only some more", func(evidence *Evidence) {
			evidence.CPU = &CPUUsage{Utilization: 0.5, WorkerCPUs: 1, IdleCPUs: 1}
		}, CauseWorkersBusy, false,
			"add 1 worker, for 2 in all, and run `aftersave work` on another machine with at least 2 CPUs."},
		{"slower step", func(evidence *Evidence) {
			evidence.Baseline = buildCounters(50, 0, 20*time.Millisecond)
		}, CauseStepSlower, false,
			"The thumbnails step takes 100 ms, up from 20 ms"},
		{
			"step below slowdown threshold",
			func(evidence *Evidence) { evidence.Baseline = buildCounters(50, 0, 70*time.Millisecond) },
			CauseWorkersBusy,
			false,
			"add 3",
		},
		{
			"no workers",
			func(evidence *Evidence) { evidence.Workers, evidence.Saves = 0, JobCounters{} },
			CauseNoWorkers,
			false,
			"300 saves are waiting, the oldest for 10 s",
		},
		{"paused", func(evidence *Evidence) { evidence.Paused = true }, CausePaused, false, "jobs resume"},
		{
			"many retries",
			func(evidence *Evidence) { evidence.Saves.Retried = 75 },
			CauseRetries,
			false,
			"50% of attempts",
		},
		{"one old retry", func(evidence *Evidence) {
			setOnTime(evidence)
			evidence.Retrying = 1
			evidence.OldestRetrying = time.Hour
		}, CauseRetries, false, "1 save is waiting for a retry"},
		{"Redis restricted", func(evidence *Evidence) {
			setOnTime(evidence)
			evidence.RedisReason = "memory"
			evidence.RedisDetail = "Raise maxmemory."
		}, CauseRedisRestricted, true, "Raise maxmemory."},
		{
			"Redis down",
			func(evidence *Evidence) { setOnTime(evidence); evidence.RedisDown = true },
			CauseRedisUnreachable,
			true,
			"nothing is lost",
		},
		{
			"recommendation applied",
			func(evidence *Evidence) { addWorkers(evidence); evidence.DrainTime = 30 * time.Second },
			CauseCatchingUp,
			false,
			"wait for a CPU worker (300 saves are waiting, the oldest for 10 s); at the measured rate, " +
				"the backlog should clear in 30 s",
		},
		{"no progress measured yet", addWorkers, CauseCatchingUp, false, "10 s); the workers are catching up."},
		{"slow host", waitFor("download", "cdn.example"), CauseHostSlow, false,
			"image host cdn.example (300 saves are waiting, the oldest for 10 s); it has 1 slot, and a job holds " +
				"one for 100 ms: raise --downloads-per-host to 4"},
		{"many slow hosts", waitFor("download", ""), CauseDownloadsBusy, false, "raise --downloads to 4"},
		{"slow endpoint", waitFor("purge", ""), CauseEndpointSlow, false, "the endpoint of purge"},
		{"slow database", waitFor("database", ""), CauseDatabaseSlow, false, "more workers would not help"},
		{"failing host", func(evidence *Evidence) {
			waitFor("download", "cdn.example")(evidence)
			evidence.Problems = []Problem{failingHost}
		}, CauseHostSlow, false, "more slots would not help. Fix cdn.example."},
		{"failing images without delay", func(evidence *Evidence) {
			setOnTime(evidence)
			evidence.Problems = []Problem{failingHost}
		}, CauseImagesFailing, false, "Fix cdn.example."},
		{"paused deliveries", func(evidence *Evidence) {
			setOnTime(evidence)
			evidence.Problems = []Problem{{Cause: CauseKindPaused, Severity: SeverityWarning, Sentence: "Resume."}}
		}, CauseKindPaused, true, "Resume."},
		{"old failure", func(evidence *Evidence) {
			setOnTime(evidence)
			evidence.Problems = []Problem{{Cause: CauseJobsFailing, Severity: SeverityNotice}}
		}, CauseNone, true, "on time"},
		{
			"workers just started",
			func(evidence *Evidence) {
				evidence.OldestWaiting = time.Minute
				evidence.Bottleneck = Bottleneck{Resource: "cpu", Waiting: 300, Slots: 1}
			},
			CauseCatchingUp,
			false,
			"300 saves",
		},
		{
			"caught up",
			func(evidence *Evidence) {
				evidence.Waiting = 0
				evidence.OldestWaiting = 0
				evidence.Bottleneck = Bottleneck{}
			},
			CauseCaughtUp,
			false,
			"up to 8 s late",
		},
		{
			"nothing finishes",
			func(evidence *Evidence) {
				evidence.Bottleneck.HoldTime = 0
				evidence.OldestWaiting = time.Minute
			},
			CauseStalled,
			false,
			"stuck job",
		},
		{
			"free workers",
			func(evidence *Evidence) {
				evidence.BusyShare = 0.07
				evidence.Bottleneck.BusyShare = 0.07
				evidence.OldestWaiting = time.Minute
			},
			CauseStalled,
			false,
			"busy 7%",
		},
		{
			"a burst just began",
			func(evidence *Evidence) { evidence.Bottleneck.BusyShare = 0.4 },
			CauseWorkersBusy,
			false,
			"add 3",
		},
		{
			"nearly caught up",
			func(evidence *Evidence) {
				addWorkers(evidence)
				evidence.OldestWaiting = 4 * time.Second
				evidence.DrainTime = time.Second
			},
			CauseCatchingUp,
			false,
			"clear in",
		},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			evidence := buildOverloadEvidence()
			testCase.change(&evidence)
			diagnosis := Diagnose(evidence)
			require.Equal(t, testCase.cause, diagnosis.Cause, diagnosis.Sentence)
			require.Equal(t, testCase.onTime, diagnosis.OnTime)
			require.Contains(t, diagnosis.Sentence, testCase.expectedText)
		})
	}
}

func TestRecommendedWorkerCountDrainsBacklog(t *testing.T) {
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		evidence := buildOverloadEvidence()
		evidence.CPU = nil
		evidence.Workers = rapid.IntRange(1, 50).Draw(t, "workers")
		evidence.Waiting = rapid.Int64Range(1, 1e6).Draw(t, "waiting")
		evidence.ArrivalsPerSecond = float64(rapid.IntRange(0, 1e4).Draw(t, "arrivals"))
		evidence.Bottleneck.Slots = evidence.Workers
		evidence.Bottleneck.Waiting = evidence.Waiting
		evidence.Bottleneck.ArrivalsPerSecond = evidence.ArrivalsPerSecond
		evidence.Workers += Diagnose(evidence).MoreWorkers
		evidence.Bottleneck.Slots = evidence.Workers

		diagnosis := Diagnose(evidence)
		require.Equal(t, CauseCatchingUp, diagnosis.Cause)
		drainedCount := (diagnosis.CapacityPerSecond - evidence.ArrivalsPerSecond) * targetDrainTime.Seconds()
		require.GreaterOrEqual(t, drainedCount+0.001, float64(evidence.Waiting))
		_, err := json.Marshal(diagnosis)
		require.NoError(t, err)
	})
}
