package jobs

import (
	"strings"

	"aftersave/internal/database"
)

// Resource names something of which a process has a limited number of slots. The names are stored, and must
// not contain hostSeparator. The scheduler follows five rules:
//
//  1. A job waits, as a row, in the queue of the resource that it needs next.
//  2. A process claims from each queue only as many jobs as it can start within admissionHorizon.
//  3. A step holds one slot. If it cannot get one soon, its job commits and returns to that resource's queue.
//  4. High priority goes first, and low priority leaves some slots free.
//  5. All time in a queue, or waiting for a slot, is delay.
type Resource string

const (
	// ResourceDatabase is for steps that only read and stage rows. Its many slots let them share commits.
	ResourceDatabase Resource = "database"
	// ResourceCPU is for computation, and has --workers slots.
	ResourceCPU Resource = "cpu"
	// ResourceDownload is for requests to image hosts.
	ResourceDownload Resource = "download"
	// ResourceDelivery is for mail and webhooks.
	ResourceDelivery Resource = "delivery"
	// ResourceMaintenance is for long database work, such as recounts, imports and clean-up.
	ResourceMaintenance Resource = "maintenance"
)

// Limit holds the slot counts of one resource in one process.
type Limit struct {
	Slots int `json:"slots"`
	// SlotsPerHost limits the slots that Job.RunForEachHost takes for one host. The default, 0, means Slots.
	SlotsPerHost int `json:"slots_per_host,omitempty"`
	// LowPrioritySlots limits low-priority jobs. By default they leave an eighth of the slots, and at least
	// one of several, free.
	LowPrioritySlots int `json:"-"`
	// Outbound marks a resource whose steps send to other systems. In a copy of the database it has no slots,
	// so its jobs run up to such a step, and wait there until DB.EnableOutbound is called.
	Outbound bool `json:"-"`
}

// GetSlots returns the number of slots that the jobs of host may hold, or of all slots if host is empty.
func (l Limit) GetSlots(host string) int {
	if host == "" || l.SlotsPerHost == 0 {
		return l.Slots
	}
	return min(l.SlotsPerHost, l.Slots)
}

const (
	hostSeparator = "@"
	maxHostBytes  = 150
)

// queueName identifies the jobs that wait for one resource or, unless host is empty, for one host's share of it.
type queueName struct {
	resource Resource
	host     string
}

func newQueueName(resource Resource, host string) queueName {
	return queueName{resource: resource, host: database.TruncateUTF8(host, maxHostBytes)}
}

// String returns the stored and logged form, such as "cpu" or "download@cdn.example".
func (n queueName) String() string {
	if n.host == "" {
		return string(n.resource)
	}
	return string(n.resource) + hostSeparator + n.host
}

// parseQueueName returns the queue of a job of kindName whose row has storedName. A new job has an empty storedName.
// A job whose kind no longer uses the stored resource, because a step was removed, is in its kind's queue too.
func (q *Queue) parseQueueName(kindName, storedName string) queueName {
	resource, host, _ := strings.Cut(storedName, hostSeparator)
	name := queueName{resource: Resource(resource), host: host}
	kind := q.kinds[kindName]
	if kind != nil && !kind.Plan.usesResource(name.resource) {
		return queueName{resource: kind.Resource}
	}
	return name
}
