package latency

import (
	"time"

	"go.uber.org/zap"
)

const lateMessage = "saves are late"

// LogDiagnosis logs a diagnosis whose OnTime is false. A stalled queue starts no job, so this line is the only
// record of the stall. It also gives LogReader values that job lines lack, such as CPU utilization.
func (r *Recorder) LogDiagnosis(diagnosis Diagnosis) {
	r.log.Warn(lateMessage, zap.Reflect("verdict", diagnosis))
}

type loggedDiagnosis struct {
	diagnosis Diagnosis
	loggedAt  time.Time
}

// isMoreSevereThan ranks a failure cause above a recovery cause, and then compares OldestWaitingMS.
func (v *loggedDiagnosis) isMoreSevereThan(other *loggedDiagnosis) bool {
	if v.diagnosis.isRecovering() != other.diagnosis.isRecovering() {
		return other.diagnosis.isRecovering()
	}
	return v.diagnosis.OldestWaitingMS >= other.diagnosis.OldestWaitingMS
}

func (v Diagnosis) isRecovering() bool { return v.Cause == CauseCatchingUp || v.Cause == CauseCaughtUp }
