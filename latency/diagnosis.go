package latency

// Cause identifies the condition that delays saves or may delay them.
type Cause string

// The comment on each cause lists the diagnosis fields that support it.
const (
	CauseNone             Cause = "none"
	CausePaused           Cause = "paused"            // Waiting, OldestWaitingMS
	CauseNoWorkers        Cause = "no_workers"        // Waiting, OldestWaitingMS
	CauseRetries          Cause = "retries"           // Retrying, RetryShare
	CauseCPUsFull         Cause = "cpus_full"         // CPUShare, ArrivalsPerSecond, CapacityPerSecond
	CauseStepSlower       Cause = "step_slower"       // Step, StepMS, UsualStepMS
	CauseWorkersBusy      Cause = "workers_busy"      // Workers, BusyShare, ArrivalsPerSecond, CapacityPerSecond
	CauseHostSlow         Cause = "host_slow"         // Host, Slots, RecommendedSlots, HoldMS
	CauseDownloadsBusy    Cause = "downloads_busy"    // Slots, RecommendedSlots, HoldMS
	CauseEndpointSlow     Cause = "endpoint_slow"     // Resource, Slots, RecommendedSlots, HoldMS
	CauseDatabaseSlow     Cause = "database_slow"     // HoldMS
	CauseCatchingUp       Cause = "catching_up"       // Waiting, DrainMS (0 while it is not yet known)
	CauseCaughtUp         Cause = "caught_up"         // Delay: saves started late, but none is overdue now
	CauseRedisUnreachable Cause = "redis_unreachable" // none
	CauseRedisRestricted  Cause = "redis_restricted"  // RedisReason
	CauseStalled          Cause = "stalled"           // Waiting, OldestWaitingMS, Workers, BusyShare
)

// These are the causes of a Problem.
const (
	CauseImagesFailing     Cause = "images_failing"
	CauseDeliveriesFailing Cause = "deliveries_failing"
	CauseJobsFailing       Cause = "jobs_failing"
	CauseEndpointFailing   Cause = "endpoint_failing"
	CauseOutboundDisabled  Cause = "outbound_disabled"
	CauseKindPaused        Cause = "kind_paused"
)

// Severity says whether a Problem determines the diagnosis.
type Severity string

const (
	// SeverityCritical means that saves are not processed completely, so the diagnosis is not OnTime.
	SeverityCritical Severity = "critical"
	// SeverityWarning is for work that is failing or paused now. It is the diagnosis's cause if there is no other.
	SeverityWarning Severity = "warning"
	// SeverityNotice is for past failures, which stay until an operator or an admin acts on them.
	SeverityNotice Severity = "notice"
)

// Problem is work that fails or does not run, whatever the delay of saves.
type Problem struct {
	Cause           Cause    `json:"cause"`
	Severity        Severity `json:"severity" enum:"critical,warning,notice"`
	Sentence        string   `json:"sentence" doc:"The problem and its fix, in English"`
	Kind            string   `json:"kind,omitempty" doc:"The kind of job"`
	Resource        string   `json:"resource,omitempty" doc:"The resource whose requests are failing now"`
	Waiting         int64    `json:"waiting,omitempty"`
	OldestWaitingMS float64  `json:"oldest_waiting_ms,omitempty"`
	Retrying        int64    `json:"retrying,omitempty"`
	Failed          int64    `json:"failed,omitempty"`
	Host            string   `json:"host,omitempty" doc:"The host with the most failures"`
	Error           string   `json:"error,omitempty" doc:"One of the errors"`
}

// Diagnosis states whether saves are on time, the cause of any delay, and the recommended capacity. Fields whose
// names end in Share are fractions from 0 to 1.
type Diagnosis struct {
	OnTime   bool   `json:"on_time"`
	Cause    Cause  `json:"cause" doc:"none, or one of the causes in the operations guide"`
	Sentence string `json:"sentence" doc:"The cause, its evidence and the remedy, in English"`

	TargetMS        float64 `json:"target_ms"`
	Delay           Summary `json:"delay"`
	Waiting         int64   `json:"waiting"`
	OldestWaitingMS float64 `json:"oldest_waiting_ms"`
	Retrying        int64   `json:"retrying"`
	RetryShare      float64 `json:"retry_share"`

	Workers           int     `json:"workers"`
	BusyShare         float64 `json:"busy_share"`
	CPUShare          float64 `json:"cpu_share"`
	ArrivalsPerSecond float64 `json:"arrivals_per_second"`
	CapacityPerSecond float64 `json:"capacity_per_second" doc:"Saves that the slots of the resource can finish in a second"`

	Resource         string  `json:"resource,omitempty" doc:"What the oldest waiting save needs: database, cpu, download, or a step of the shop's"`
	Host             string  `json:"host,omitempty" doc:"The host whose share of that resource it needs"`
	Slots            int     `json:"slots,omitempty" doc:"Of that resource or host, in all processes"`
	HoldMS           float64 `json:"hold_ms,omitempty" doc:"Mean time for which a job holds one of those slots"`
	RecommendedSlots int     `json:"recommended_slots,omitempty" doc:"The value for that limit in each process"`
	// Problem is set if the cause is that of a Problem, or if the images of Host are failing.
	Problem *Problem `json:"problem,omitempty"`

	Step        string  `json:"step,omitempty"`
	StepMS      float64 `json:"step_ms,omitempty"`
	UsualStepMS float64 `json:"usual_step_ms,omitempty"`

	RedisReason string `json:"redis_reason,omitempty" enum:"memory,denied_command"`

	// MoreWorkers and MoreCPUs are the recommendation for CauseCPUsFull, CauseStepSlower and CauseWorkersBusy.
	// Both may be positive.
	MoreWorkers int     `json:"more_workers" doc:"Workers to add on the present machines"`
	MoreCPUs    int     `json:"more_cpus" doc:"CPUs to add, as another machine"`
	DrainMS     float64 `json:"drain_ms" doc:"Time until no save waits, at the measured rate; 0 unless the backlog is shrinking"`
}
