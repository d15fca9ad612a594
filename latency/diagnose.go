package latency

import (
	"math"
	"slices"
	"time"
)

const (
	// saturationThreshold is the utilization at which workers or CPUs count as saturated.
	saturationThreshold = 0.85
	// targetUtilization is the utilization that recommendations are sized for. It leaves capacity for bursts.
	targetUtilization = 0.8
	// retryRatioThreshold is the fraction of retried attempts at which the cause is CauseRetries.
	retryRatioThreshold = 0.2
	// negligibleCPUUsage is the fraction of one CPU that a process gets even on a saturated machine.
	negligibleCPUUsage = 0.25
	// minSampleCount is the minimum number of attempts from which a ratio or a mean is used.
	minSampleCount = 5
	// A backlog newer than newBacklogMaxAge may not be reflected in the utilization samples yet.
	newBacklogMaxAge = 12 * time.Second
	targetDrainTime  = time.Minute
)

// Evidence is the input of Diagnose: measurements of the jobs with SourceSave over a short, recent window.
type Evidence struct {
	Target time.Duration
	Saves  JobCounters
	// Baseline covers the periods in which saves were on time. It is the baseline for step durations.
	Baseline          JobCounters
	ArrivalsPerSecond float64
	// DrainTime is the time until no save waits, at the measured rate, or 0 if the backlog is not shrinking.
	DrainTime  time.Duration
	Bottleneck Bottleneck
	// DatabaseTime is the time for which a job uses only the database. It is 0 unless a running save is overdue.
	DatabaseTime time.Duration
	// Problems is sorted by decreasing severity.
	Problems []Problem

	Waiting, Retrying int64
	OldestWaiting     time.Duration
	// OldestRetrying is measured from the time of the save.
	OldestRetrying    time.Duration
	Paused, RedisDown bool
	// RedisReason and RedisDetail describe a restriction of a reachable Redis. Both are empty if there is none.
	RedisReason, RedisDetail string

	Workers int
	// BusyShare is the utilization of the workers, from 0 to 1.
	BusyShare float64
	CPU       *CPUUsage // It is nil when unknown, as in a log.
}

// These are the names of the resources that have advice of their own. Any other is an endpoint of the shop's.
const (
	resourceDatabase = "database"
	resourceCPU      = "cpu"
	resourceDownload = "download"
)

// Bottleneck holds the measurements of the resource, or of the host's share of one, that the oldest waiting save
// needs. It is the zero value if no save is waiting.
type Bottleneck struct {
	Resource, Host string
	Waiting        int64
	// Slots is the sum over the ProcessCount processes that run jobs.
	Slots, ProcessCount int
	BusyShare           float64
	// HoldTime is the mean time for which a job holds a slot, or 0 if no job has released one.
	HoldTime time.Duration
	// ArrivalsPerSecond counts the saves that need this resource.
	ArrivalsPerSecond float64
}

// estimateRequiredSlots applies Little's law to the larger of two rates: the arrival rate divided by
// targetUtilization, and the rate that also drains the backlog within targetDrainTime.
func (b Bottleneck) estimateRequiredSlots() float64 {
	catchUp := float64(b.Waiting) / targetDrainTime.Seconds()
	return b.HoldTime.Seconds() * max(b.ArrivalsPerSecond/targetUtilization, b.ArrivalsPerSecond+catchUp)
}

func (b Bottleneck) hasShortage() bool { return b.estimateRequiredSlots() > float64(b.Slots) }

// CPUUsage is the CPU usage of the machines that run workers.
type CPUUsage struct {
	// Utilization is the utilization by all programs, from 0 to 1.
	Utilization float64
	// WorkerCPUs is the number of CPUs that the worker processes use.
	WorkerCPUs float64
	// IdleCPUs is the number of idle CPUs.
	IdleCPUs float64
}

// Diagnose determines from evidence whether saves are on time, the cause of any delay, and a recommendation.
func Diagnose(evidence Evidence) Diagnosis {
	bottleneck := evidence.Bottleneck
	diagnosis := Diagnosis{
		TargetMS: ConvertToMilliseconds(evidence.Target), Delay: evidence.Saves.Delay.ComputeSummary(),
		Waiting: evidence.Waiting, OldestWaitingMS: ConvertToMilliseconds(evidence.OldestWaiting),
		Retrying: evidence.Retrying, RetryShare: computeRatio(evidence.Saves.Retried, evidence.Saves.Finished),
		Workers: evidence.Workers, BusyShare: evidence.BusyShare,
		ArrivalsPerSecond: evidence.ArrivalsPerSecond, DrainMS: math.Ceil(ConvertToMilliseconds(evidence.DrainTime)),
		Resource: bottleneck.Resource, Host: bottleneck.Host, Slots: bottleneck.Slots,
		HoldMS:            ConvertToMilliseconds(bottleneck.HoldTime),
		CapacityPerSecond: computeRatio(float64(bottleneck.Slots), bottleneck.HoldTime.Seconds()),
	}
	if evidence.CPU != nil {
		diagnosis.CPUShare = evidence.CPU.Utilization
	}
	late := evidence.OldestWaiting > evidence.Target || evidence.Saves.IsLate(evidence.Target)
	diagnosis.OnTime = !late && evidence.OldestRetrying <= evidence.Target
	diagnosis.Cause = evidence.determineCause(&diagnosis, late)
	diagnosis.Sentence = diagnosis.formatSentence(evidence)
	return diagnosis
}

// determineCause tests the causes in order of decreasing certainty, and sets the cause's fields in diagnosis.
func (e Evidence) determineCause(diagnosis *Diagnosis, late bool) Cause {
	manyRetries := e.Saves.Finished >= minSampleCount && diagnosis.RetryShare >= retryRatioThreshold
	overdue := e.OldestWaiting > e.Target
	isWaitingLong := overdue || late && e.Bottleneck.hasShortage()
	switch {
	case e.Paused:
		return CausePaused
	case e.Workers == 0:
		return CauseNoWorkers
	case manyRetries, !late && !diagnosis.OnTime:
		return CauseRetries
	case isWaitingLong && e.isSaturated():
		return e.diagnoseBottleneck(diagnosis)
	case e.DatabaseTime > e.Target:
		diagnosis.OnTime = false
		diagnosis.Resource = resourceDatabase
		diagnosis.Host = ""
		diagnosis.HoldMS = ConvertToMilliseconds(e.DatabaseTime)
		return CauseDatabaseSlow
	case !overdue && e.hasProblem(SeverityCritical):
		diagnosis.OnTime = false
		diagnosis.Problem = &e.Problems[0]
		return diagnosis.Problem.Cause
	case e.RedisDown:
		return CauseRedisUnreachable
	case !late:
		return e.findWarning(diagnosis)
	case !overdue && (e.OldestWaiting < e.Target/2 || diagnosis.DrainMS == 0):
		return CauseCaughtUp
	case !overdue, e.OldestWaiting < newBacklogMaxAge, diagnosis.DrainMS > 0, e.Bottleneck.ProcessCount == 0:
		return CauseCatchingUp
	}
	return CauseStalled
}

// isSaturated reports whether the bottleneck's slots, or the CPUs, explain the wait. Slots that no job releases
// explain it only if they wait for another system.
func (e Evidence) isSaturated() bool {
	b := e.Bottleneck
	if b.Resource != resourceCPU && b.Resource != resourceDatabase {
		return true
	}
	isNewBacklog := e.OldestWaiting > e.Target && e.OldestWaiting < newBacklogMaxAge
	return b.HoldTime > 0 && (b.BusyShare >= saturationThreshold || e.areCPUsFull() || isNewBacklog)
}

func (e Evidence) areCPUsFull() bool { return e.CPU != nil && e.CPU.Utilization >= saturationThreshold }

func (e Evidence) hasProblem(severity Severity) bool {
	return len(e.Problems) > 0 && e.Problems[0].Severity == severity
}

// findWarning returns the cause for saves that are on time.
func (e Evidence) findWarning(diagnosis *Diagnosis) Cause {
	switch {
	case e.RedisReason != "":
		diagnosis.RedisReason = e.RedisReason
		return CauseRedisRestricted
	case e.hasProblem(SeverityWarning):
		diagnosis.Problem = &e.Problems[0]
		return diagnosis.Problem.Cause
	}
	return CauseNone
}

// diagnoseBottleneck returns the cause for saturated slots, and sets the recommendation in diagnosis.
func (e Evidence) diagnoseBottleneck(diagnosis *Diagnosis) Cause {
	b := e.Bottleneck
	if b.Resource == resourceCPU || b.Resource == resourceDatabase {
		switch {
		case !b.hasShortage():
			return CauseCatchingUp
		case b.Resource == resourceCPU:
			return e.diagnoseWorkers(diagnosis)
		case e.areCPUsFull() && e.CPU.WorkerCPUs > negligibleCPUUsage:
			diagnosis.MoreCPUs = int(math.Ceil(e.CPU.WorkerCPUs * (b.estimateRequiredSlots()/float64(b.Slots) - 1)))
			return CauseCPUsFull
		}
		return CauseDatabaseSlow
	}
	// Saves are late with the present slots, so a small increase would not be worth a restart.
	requiredSlots := max(b.estimateRequiredSlots(), float64(2*b.Slots))
	diagnosis.RecommendedSlots = int(math.Ceil(requiredSlots / float64(max(b.ProcessCount, 1))))
	index := slices.IndexFunc(e.Problems, func(problem Problem) bool {
		return problem.Resource == b.Resource && (b.Host == "" || problem.Host == b.Host)
	})
	if index >= 0 {
		diagnosis.Problem = &e.Problems[index]
		diagnosis.RecommendedSlots = 0
	}
	switch {
	case b.Resource != resourceDownload:
		return CauseEndpointSlow
	case b.Host == "":
		return CauseDownloadsBusy
	}
	return CauseHostSlow
}

// diagnoseWorkers returns the cause of a shortage of workers, and sets MoreWorkers and MoreCPUs in diagnosis.
func (e Evidence) diagnoseWorkers(diagnosis *Diagnosis) Cause {
	requiredWorkers := e.Bottleneck.estimateRequiredSlots()
	diagnosis.MoreWorkers = int(math.Ceil(requiredWorkers)) - e.Workers
	// Workers that mostly wait for the storage gain from an increase even when other programs saturate the CPUs.
	if e.CPU != nil && e.CPU.WorkerCPUs*requiredWorkers/float64(e.Workers) > negligibleCPUUsage {
		perWorker := e.CPU.WorkerCPUs / float64(e.Workers)
		missing := perWorker*float64(diagnosis.MoreWorkers)*targetUtilization - e.CPU.IdleCPUs
		if e.areCPUsFull() {
			diagnosis.MoreWorkers = 0
			diagnosis.MoreCPUs = max(int(math.Ceil(missing)), 1)
			return CauseCPUsFull
		}
		if missing > 0 {
			diagnosis.MoreWorkers = min(diagnosis.MoreWorkers, max(int(math.Ceil(e.CPU.IdleCPUs/perWorker)), 1))
			diagnosis.MoreCPUs = int(math.Ceil(missing))
		}
	}
	if step, usual, found := e.findSlowerStep(); found {
		diagnosis.Step = step.Name
		diagnosis.StepMS = ConvertToMilliseconds(step.ComputeMean())
		diagnosis.UsualStepMS = ConvertToMilliseconds(usual.ComputeMean())
		return CauseStepSlower
	}
	return CauseWorkersBusy
}

// findSlowerStep returns the step whose mean duration exceeds its baseline by the most. The mean must have at
// least doubled, and the increase must exceed a third of the mean run time of a job.
func (e Evidence) findSlowerStep() (step, usual StepTotal, found bool) {
	maxIncrease := e.Saves.Run / time.Duration(max(e.Saves.Finished, 1)) / 3
	for _, now := range e.Saves.Steps {
		for _, before := range e.Baseline.Steps {
			increase := now.ComputeMean() - before.ComputeMean()
			hasBaseline := now.Name == before.Name && before.Count >= minSampleCount
			if hasBaseline && increase >= before.ComputeMean() && increase > maxIncrease {
				step = now
				usual = before
				found = true
				maxIncrease = increase
			}
		}
	}
	return step, usual, found
}

func computeRatio[N ~int64 | ~float64](numerator, denominator N) float64 {
	if denominator == 0 {
		return 0
	}
	return float64(numerator) / float64(denominator)
}
