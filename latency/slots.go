package latency

import (
	"cmp"
	"slices"
	"time"
)

// SlotUsage is the use of one resource's slots or, unless Host is empty, of one host's share of them.
// It is stored as JSON in the monitor's samples.
type SlotUsage struct {
	Resource string `json:"resource"`
	Host     string `json:"host,omitempty"`
	// Busy is the sum of the times for which slots were held.
	Busy time.Duration `json:"busy"`
	// JobCount is the number of jobs that released their slot.
	JobCount int64 `json:"jobs,omitempty"`
}

type slotKey struct{ resource, host string }

// slotTimer accumulates the SlotUsage of one slotKey.
type slotTimer struct {
	usage     SlotUsage
	heldCount int
	updatedAt time.Time
	// takenBusy is the busy time that TakeSlotUsage has already returned.
	takenBusy time.Duration
}

func (t *slotTimer) advanceTo(now time.Time) {
	if t.heldCount > 0 {
		t.usage.Busy += time.Duration(t.heldCount) * now.Sub(t.updatedAt)
	}
	t.updatedAt = now
}

// RecordSlotAcquired records that a slot of resource was taken. The host may be empty.
func (r *Recorder) RecordSlotAcquired(resource, host string) {
	r.updateSlotTimers(resource, host, func(timer *slotTimer) { timer.heldCount++ })
}

// RecordSlotReleased ends a RecordSlotAcquired. jobCount is 0 if the job holds a further slot, and 1 otherwise.
func (r *Recorder) RecordSlotReleased(resource, host string, jobCount int64) {
	r.updateSlotTimers(resource, host, func(timer *slotTimer) {
		timer.heldCount--
		timer.usage.JobCount += jobCount
	})
}

func (r *Recorder) updateSlotTimers(resource, host string, update func(*slotTimer)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	update(r.advanceSlotTimer(slotKey{resource: resource}))
	if host != "" {
		update(r.advanceSlotTimer(slotKey{resource: resource, host: host}))
	}
}

func (r *Recorder) advanceSlotTimer(key slotKey) *slotTimer {
	timer := r.slotTimers[key]
	if timer == nil {
		timer = &slotTimer{usage: SlotUsage{Resource: key.resource, Host: key.host}}
		r.slotTimers[key] = timer
	}
	timer.advanceTo(time.Now())
	return timer
}

// GetBusyTime returns the cumulative time for which slots of resource were held, including those held now.
func (r *Recorder) GetBusyTime(resource string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	timer := r.advanceSlotTimer(slotKey{resource: resource})
	return timer.takenBusy + timer.usage.Busy
}

// TakeSlotUsage returns the usage since the previous call: that of each used resource, and of the busiest hosts.
func (r *Recorder) TakeSlotUsage() []SlotUsage {
	const maxHostCount = 16
	r.mu.Lock()
	defer r.mu.Unlock()
	var resources, hosts []SlotUsage
	for key := range r.slotTimers {
		timer := r.advanceSlotTimer(key)
		if key.host != "" {
			hosts = append(hosts, timer.usage)
		} else if timer.usage.Busy > 0 {
			resources = append(resources, timer.usage)
		}
		timer.takenBusy += timer.usage.Busy
		timer.usage.Busy = 0
		timer.usage.JobCount = 0
		if key.host != "" && timer.heldCount == 0 {
			delete(r.slotTimers, key)
		}
	}
	slices.SortFunc(hosts, func(a, b SlotUsage) int { return cmp.Compare(b.Busy, a.Busy) })
	return append(resources, hosts[:min(len(hosts), maxHostCount)]...)
}
