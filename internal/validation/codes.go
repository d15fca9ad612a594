package validation

// These codes are shared by all features. The other codes_*.go files declare those of one feature.
const (
	// CodeInvalidValue carries the text of an error that has no code of its own, such as a library's.
	CodeInvalidValue  Code = "invalid_value"
	CodeRequired      Code = "required"
	CodeTooLong       Code = "too_long"
	CodeTooMany       Code = "too_many"
	CodeInvalidUTF8   Code = "invalid_utf8"
	CodeInvalidCursor Code = "invalid_cursor"
	CodeJobNotFound   Code = "job_not_found"
	CodeUnknownKind   Code = "unknown_job_kind"
)
