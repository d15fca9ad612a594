package validation

// These codes are returned for the shop's own jobs, steps and search engine.
const (
	CodeUndeclaredJobKind Code = "undeclared_job_kind"
	CodeNoJobKinds        Code = "no_job_kinds"
	CodeUndeclaredStep    Code = "undeclared_step"
	CodeNoSteps           Code = "no_steps"
	CodeInvalidJobKey     Code = "invalid_job_key"
	CodeInvalidJobData    Code = "invalid_job_data"
	CodeJobDataTooLarge   Code = "job_data_too_large"
	CodeInvalidJobDelay   Code = "invalid_job_delay"
	CodeUnknownJobMember  Code = "unknown_job_member"

	CodeSearchEngineUnavailable Code = "search_engine_unavailable"
)
