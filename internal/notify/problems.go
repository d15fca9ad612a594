package notify

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"aftersave/internal/outbound"
	"aftersave/jobs"
	"aftersave/latency"
)

// maxInspectedRecipients bounds the delivery jobs in each state whose recipients FindProblems reads.
const maxInspectedRecipients = 500

// FindProblems reports the recipients whose pending deliveries have an error.
func (s *Services) FindProblems(ctx context.Context) ([]latency.Problem, error) {
	var recipientIDs []int64
	// A new event resets the state of a retrying job, so the other jobs are inspected too.
	for _, state := range []jobs.State{jobs.StateRetrying, jobs.StateFailed, ""} {
		filter := jobs.Filter{Kind: DeliverKind, State: state, Limit: maxInspectedRecipients}
		deliveryJobs, err := s.queue.ListJobs(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, job := range deliveryJobs {
			recipientIDs = append(recipientIDs, job.Key)
		}
	}
	failures, err := s.Dispatcher.store.readPendingErrors(ctx, sortUnique(recipientIDs))
	if err != nil || len(failures) == 0 {
		return nil, err
	}
	recipient, err := s.SubscriptionStore.ReadRecipient(ctx, failures[0].RecipientID)
	if err != nil {
		return nil, err
	}
	problem := latency.Problem{
		Cause:    latency.CauseDeliveriesFailing,
		Severity: latency.SeverityWarning,
		Kind:     DeliverKind,
		Retrying: int64(len(failures)),
		Host:     outbound.ParseHost(recipient.Address),
		Error:    failures[0].Error,
	}
	target := "the mail server of --smtp"
	if recipient.IsWebhook() {
		target = "the endpoint on " + problem.Host
	}
	const format = "Deliveries are failing for %s, such as to %s (%s): fix that, then run `aftersave jobs retry %s`."
	recipientCount := english.Plural(len(failures), "recipient", "")
	problem.Sentence = fmt.Sprintf(format, recipientCount, target, problem.Error, DeliverKind)
	return []latency.Problem{problem}, nil
}
