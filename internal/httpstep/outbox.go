package httpstep

import (
	"context"

	"aftersave/internal/database"
	"aftersave/internal/httpstep/payload"
	"aftersave/internal/source/outbox"
)

func convertOutboxJob(job outbox.Job) Submission {
	return Submission{Kind: job.Kind, Key: job.Key, Data: job.Data, RequestID: job.RequestID, ArrivedAt: job.CreatedAt}
}

// ValidateJob implements outbox.JobSink.
func (s *Service) ValidateJob(job outbox.Job) error {
	return s.validateSubmission(convertOutboxJob(job)).Err()
}

// EnqueueJobs implements outbox.JobSink.
func (s *Service) EnqueueJobs(ctx context.Context, tx *database.Tx, jobs []outbox.Job) error {
	payloads := make([]payload.Payload, len(jobs))
	for i, job := range jobs {
		payloads[i] = s.buildPayload(convertOutboxJob(job))
	}
	_, err := s.payloads.Append(ctx, tx, payloads)
	return err
}
