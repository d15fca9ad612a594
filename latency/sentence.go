package latency

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
)

func (v Diagnosis) formatSentence(evidence Evidence) string {
	cpuKnown := evidence.CPU != nil
	target := formatMilliseconds(v.TargetMS)
	backlog := "no save is waiting yet"
	if v.Waiting > 0 {
		backlog = fmt.Sprintf(
			"%s waiting, the oldest for %s",
			formatCount(v.Waiting, "save is", "saves are"),
			formatMilliseconds(v.OldestWaitingMS),
		)
	}
	waitingFor := fmt.Sprintf("Saves wait for %s (%s)", v.describeResource(), backlog)
	if v.Waiting == 0 {
		waitingFor = "Saves wait for " + v.describeResource()
	}
	workers := formatCount(int64(v.Workers), "worker is", "workers are")
	throughput := fmt.Sprintf(
		"%.1f saves arrive a second and %.1f can finish", evidence.Bottleneck.ArrivalsPerSecond, v.CapacityPerSecond,
	)
	if v.Waiting > 0 {
		throughput += fmt.Sprintf(", with %d waiting", v.Waiting)
	}

	switch v.Cause {
	case CausePaused:
		return fmt.Sprintf("Processing is paused and %s: run `aftersave jobs resume %s`.", backlog, evidence.Saves.Kind)
	case CauseNoWorkers:
		return fmt.Sprintf(
			"No worker is running and %s: start `aftersave work`, or give `serve` some --workers.", backlog,
		)
	case CauseHostSlow:
		return v.formatSlotAdvice(waitingFor, "--downloads-per-host")
	case CauseDownloadsBusy:
		return v.formatSlotAdvice(waitingFor, "--downloads")
	case CauseEndpointSlow:
		return v.formatSlotAdvice(waitingFor, "its concurrency in the pipeline file")
	case CauseDatabaseSlow:
		return fmt.Sprintf("%s, where a job takes %s: look for locks, a slow disk or other load on the database "+
			"server; more workers would not help.", waitingFor, formatMilliseconds(v.HoldMS))
	case CauseRetries:
		return fmt.Sprintf(
			"Jobs are failing (%s): `aftersave jobs list` shows the errors, and more workers would not help.",
			v.formatRetries(),
		)
	case CauseCPUsFull:
		return fmt.Sprintf(
			"The CPUs are %.0f%% busy (%s): more workers here would not help, so %s.",
			100*v.CPUShare,
			throughput,
			v.buildRecommendation(cpuKnown),
		)
	case CauseStepSlower:
		return fmt.Sprintf("The %s step takes %s, up from %s (%s): find what slowed it, or %s.",
			v.Step, formatMilliseconds(v.StepMS), formatMilliseconds(v.UsualStepMS), throughput,
			v.buildRecommendation(cpuKnown))
	case CauseWorkersBusy:
		return fmt.Sprintf(
			"%s busy %.0f%% of the time (%s): %s.",
			workers,
			100*v.BusyShare,
			throughput,
			v.buildRecommendation(cpuKnown),
		)
	case CauseCatchingUp:
		if v.DrainMS == 0 {
			return fmt.Sprintf("%s; the workers are catching up.", waitingFor)
		}
		return fmt.Sprintf(
			"%s; at the measured rate, the backlog should clear in %s.",
			waitingFor,
			formatMilliseconds(v.DrainMS),
		)
	case CauseCaughtUp:
		return fmt.Sprintf("Saves started up to %s late against a target of %s, after a burst or a time "+
			"without workers; the workers have caught up.",
			formatMilliseconds(v.Delay.Max), target)
	case CauseRedisUnreachable:
		return "Redis is unreachable, so workers find jobs in the database and may start them a " +
			"second later: nothing is lost, but check the server named by --redis."
	case CauseRedisRestricted:
		return "Saves are on time. " + evidence.RedisDetail
	case CauseStalled:
		return fmt.Sprintf("%s, and the backlog is not shrinking, while %s busy %.0f%% of the time: %s.",
			waitingFor, workers, 100*v.BusyShare, v.describeStallAdvice())
	}
	if v.Problem != nil {
		return v.Problem.Sentence
	}
	if v.Delay.Count == 0 {
		return fmt.Sprintf("No save has waited longer than the target of %s.", target)
	}
	return fmt.Sprintf(
		"Saves are on time: 95%% started within %s, against a target of %s.", formatMilliseconds(v.Delay.P95), target,
	)
}

func (v Diagnosis) describeResource() string {
	switch {
	case v.Host != "":
		return "the image host " + v.Host
	case v.Resource == resourceCPU:
		return "a CPU worker"
	case v.Resource == resourceDownload:
		return "a download slot"
	case v.Resource == resourceDatabase:
		return "the database"
	}
	return "the endpoint of " + v.Resource
}

func (v Diagnosis) describeStallAdvice() string {
	if v.Resource == resourceCPU {
		return "look for a stuck job, or image storage that does not respond"
	}
	return "look for a locked or overloaded database"
}

// formatSlotAdvice recommends a higher value of limitName, unless the requests that use those slots are failing.
func (v Diagnosis) formatSlotAdvice(waitingFor, limitName string) string {
	if v.Problem != nil {
		return fmt.Sprintf("%s, and more slots would not help. %s", waitingFor, v.Problem.Sentence)
	}
	usage := fmt.Sprintf("none of its %s has become free", english.Plural(v.Slots, "slot", ""))
	if v.HoldMS > 0 {
		usage = fmt.Sprintf("it has %s, and a job holds one for %s", english.Plural(v.Slots, "slot", ""),
			formatMilliseconds(v.HoldMS))
	}
	return fmt.Sprintf("%s; %s: raise %s to %d, or make the server respond faster.",
		waitingFor, usage, limitName, v.RecommendedSlots)
}

func (v Diagnosis) formatRetries() string {
	if v.RetryShare >= retryRatioThreshold {
		return fmt.Sprintf("%.0f%% of attempts ended in a retry", 100*v.RetryShare)
	}
	return formatCount(v.Retrying, "save is", "saves are") + " waiting for a retry"
}

func (v Diagnosis) buildRecommendation(cpuKnown bool) string {
	workers := fmt.Sprintf(
		"add %s, for %d in all", english.Plural(v.MoreWorkers, "worker", ""), v.Workers+v.MoreWorkers,
	)
	machine := fmt.Sprintf(
		"run `aftersave work` on another machine with at least %s", english.Plural(v.MoreCPUs, "CPU", ""),
	)
	switch {
	case !cpuKnown:
		return workers + ", on another machine if the CPUs are full"
	case v.MoreCPUs == 0:
		return workers
	case v.MoreWorkers == 0:
		return machine
	}
	return workers + ", and " + machine
}

func formatCount(n int64, singular, plural string) string {
	return english.Plural(int(n), singular, plural)
}

// formatMilliseconds formats ms as milliseconds, seconds or a time.Duration string, depending on its magnitude.
func formatMilliseconds(ms float64) string {
	switch {
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 999.5:
		return fmt.Sprintf("%.0f ms", ms)
	case ms < 99_950:
		return fmt.Sprintf("%.3g s", ms/1000)
	}
	return time.Duration(ms * float64(time.Millisecond)).Round(time.Second).String()
}
