package monitor

import (
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// cpuReading holds cumulative CPU time counters.
type cpuReading struct {
	own time.Duration
	// machineBusy and machineIdle are seconds summed over all CPUs. Both are 0 if /proc is unavailable.
	machineBusy, machineIdle float64
}

func readCPU() cpuReading {
	var reading cpuReading
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		reading.own = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if stat, err := proc.Stat(); err == nil {
			t := stat.CPUTotal
			reading.machineBusy = t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ + t.Steal
			reading.machineIdle = t.Idle + t.Iowait
		}
	}
	return reading
}

// computeMachineUtilization returns the machine's CPU utilization, from 0 to 1, since the reading earlier.
func (r cpuReading) computeMachineUtilization(earlier cpuReading) float64 {
	busy := r.machineBusy - earlier.machineBusy
	return computeFraction(busy, busy+r.machineIdle-earlier.machineIdle)
}

func computeFraction[N ~int64 | ~float64](numerator, denominator N) float64 {
	if denominator <= 0 {
		return 0
	}
	return min(max(float64(numerator)/float64(denominator), 0), 1)
}
