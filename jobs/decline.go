package jobs

import (
	"errors"
	"time"
)

// declineDuration is how long a process leaves a job that it declined to other processes.
const declineDuration = time.Minute

type declinedError struct{ error }

func (e declinedError) Unwrap() error { return e.error }

// Decline wraps an error that this process's configuration causes. The attempt does not count, and the
// job stays due for other processes, with err as its error.
func Decline(err error) error { return declinedError{err} }

func isDeclined(err error) bool {
	_, declined := errors.AsType[declinedError](err)
	return declined
}
