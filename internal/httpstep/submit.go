package httpstep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"aftersave/internal/database"
	"aftersave/internal/httpstep/payload"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	maxKeyLength = 255
	maxDataBytes = 1 << 20
	// MaxDelay limits Submission.Delay.
	MaxDelay = 365 * 24 * time.Hour
)

// Submission requests a run of a job that the pipeline file declares.
type Submission struct {
	Kind string
	// Key is empty for a job that needs no order.
	Key string
	// Data is JSON, or empty.
	Data      []byte
	Delay     time.Duration
	RequestID string
	// ArrivedAt is when the shop made the request. The value 0 means now.
	ArrivedAt database.Time
}

// computeFingerprint hashes the content of the submission. It is stored, so it must stay the same across releases.
func (s Submission) computeFingerprint() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "job %q %q %d %s", s.Kind, s.Key, s.Delay, s.Data))
	return hex.EncodeToString(digest[:16])
}

// Receipt describes the job of an accepted Submission.
type Receipt struct {
	JobID int64
	// IsReplay means that an earlier request had the same idempotency key and content.
	IsReplay bool
}

// keyedSubmission is a valid submission. Its idempotencyKey and fingerprint are both empty or both set.
type keyedSubmission struct {
	Submission
	idempotencyKey, fingerprint string
}

type submitResult struct {
	payloadID int64
	isReplay  bool
	err       error
}

// Submit validates submission, and commits its job. Concurrent calls share one transaction. Unless idempotencyKey
// is empty, a repeat of the request returns the first job.
func (s *Service) Submit(ctx context.Context, submission Submission, idempotencyKey string) (Receipt, error) {
	errs := s.validateSubmission(submission)
	validateText(&errs, "Idempotency-Key", idempotencyKey)
	if len(errs) > 0 {
		return Receipt{}, errs
	}
	keyed := keyedSubmission{Submission: submission, idempotencyKey: idempotencyKey}
	if idempotencyKey != "" {
		keyed.fingerprint = submission.computeFingerprint()
	}
	result, err := s.submitBatcher.Do(ctx, keyed)
	if err := cmp.Or(err, result.err); err != nil {
		return Receipt{}, err
	}
	jobID, err := s.Queue.ComputeID(ctx, submission.Kind, result.payloadID)
	return Receipt{JobID: jobID, IsReplay: result.isReplay}, err
}

func (s *Service) validateSubmission(submission Submission) (errs validation.Errors) {
	if s.findJob(submission.Kind) == nil {
		var names []string
		for _, job := range s.file.Jobs {
			names = append(names, job.Name)
		}
		errs = append(errs, newUndeclaredError("kind", submission.Kind, names,
			validation.CodeUndeclaredJobKind, validation.CodeNoJobKinds))
	}
	validateText(&errs, "key", submission.Key)
	if len(submission.Data) > maxDataBytes {
		errs.Add("data", validation.CodeJobDataTooLarge, nil)
	} else if len(submission.Data) > 0 {
		if err := json.Unmarshal(submission.Data, new(jsontext.Value), jsontext.AllowDuplicateNames(true)); err != nil {
			errs.Add("data", validation.CodeInvalidJobData, validation.Args{"Cause": err})
		}
	}
	if submission.Delay < 0 || submission.Delay > MaxDelay {
		errs.Add("delay", validation.CodeInvalidJobDelay, nil)
	}
	return errs
}

func validateText(errs *validation.Errors, field, text string) {
	if !utf8.ValidString(text) {
		errs.Add(field, validation.CodeInvalidUTF8, nil)
	} else if length := utf8.RuneCountInString(text); length > maxKeyLength {
		errs.Add(field, validation.CodeTooLong, validation.Args{"Length": length, "Limit": maxKeyLength})
	}
}

// newUndeclaredError returns an error with code, or with emptyCode if there are no declaredNames.
func newUndeclaredError(field, name string, declaredNames []string, code, emptyCode validation.Code) *validation.Error {
	if len(declaredNames) == 0 {
		code = emptyCode
	}
	quotedName := strconv.Quote(database.TruncateUTF8(name, maxKeyLength))
	args := validation.Args{"Name": quotedName, "Known": strings.Join(declaredNames, ", ")}
	return validation.NewFieldError(field, code, args)
}

// buildPayload returns the payload of a valid submission.
func (s *Service) buildPayload(submission Submission) payload.Payload {
	debounce := s.findJob(submission.Kind).Debounce
	return payload.Payload{
		Kind:        submission.Kind,
		Key:         submission.Key,
		Data:        submission.Data,
		Source:      jobs.SourceSave,
		RequestID:   submission.RequestID,
		DueAt:       cmp.Or(submission.ArrivedAt, s.DB.Now()).Add(max(submission.Delay, debounce)),
		IsMergeable: debounce > 0,
	}
}

func (s *Service) submitBatch(
	ctx context.Context, tx *database.Tx, submissions []keyedSubmission,
) ([]submitResult, error) {
	var keys []string
	for _, submission := range submissions {
		if submission.idempotencyKey != "" {
			keys = append(keys, submission.idempotencyKey)
		}
	}
	records, err := product.ReadIdempotencyRecords(ctx, tx, keys)
	if err != nil {
		return nil, err
	}
	// A key that repeats within the batch is stored by its first submission.
	var firstIndexes []int
	var payloads []payload.Payload
	for i, submission := range submissions {
		if _, isReplay := records[submission.idempotencyKey]; isReplay {
			continue
		}
		firstIndexes = append(firstIndexes, i)
		payloads = append(payloads, s.buildPayload(submission.Submission))
		if submission.idempotencyKey != "" {
			records[submission.idempotencyKey] = product.IdempotencyRecord{}
		}
	}
	stored, err := s.payloads.Append(ctx, tx, payloads)
	if err != nil {
		return nil, err
	}
	results := make([]submitResult, len(submissions))
	var newRecords []product.IdempotencyRecord
	for i, index := range firstIndexes {
		results[index].payloadID = stored[i].ID
		if key := submissions[index].idempotencyKey; key != "" {
			fingerprint := submissions[index].fingerprint
			records[key] = product.IdempotencyRecord{Key: key, Fingerprint: fingerprint, ID: stored[i].ID}
			newRecords = append(newRecords, records[key])
		}
	}
	for i, submission := range submissions {
		if results[i].payloadID == 0 {
			results[i] = buildReplayResult(submission, records[submission.idempotencyKey])
		}
	}
	return results, product.InsertIdempotencyRecords(ctx, tx, newRecords, s.DB.Now())
}

func buildReplayResult(submission keyedSubmission, record product.IdempotencyRecord) submitResult {
	if record.Fingerprint != submission.fingerprint {
		return submitResult{err: product.ErrIdempotencyKeyReused}
	}
	return submitResult{payloadID: record.ID, isReplay: true}
}
