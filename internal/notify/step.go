package notify

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

// changeStore reads a product's unprocessed changes, and stages their removal.
type changeStore interface {
	ReadChangeLog(ctx context.Context, p *product.Product) (product.ChangeLog, error)
	AdvanceCursor(job *jobs.Job, changes product.ChangeLog, state string)
	DiscardChanges(job *jobs.Job, p *product.Product)
}

// Step is the notify step of post-processing. It converts the changes of a product to notices and deliveries.
type Step struct {
	db       *database.DB
	changes  changeStore
	matcher  *Matcher
	reissues *reissueFinder
	sampler  *audienceSampler
	notices  *jobs.Writer[*noticeWrite]
}

// Run stages the deliveries for the unprocessed changes of p. They commit with the removal of those changes,
// so each delivery is stored exactly once.
func (s *Step) Run(ctx context.Context, job *jobs.Job, p *product.Product) error {
	if p.Deleted {
		return s.processDeletion(ctx, job, p)
	}
	if !p.WasPublished() {
		return nil
	}
	topics, err := s.matcher.FindTopics(ctx, p)
	if err != nil {
		return err
	}
	// A draft needs its baseline even without subscribers, who may subscribe before it is published again.
	if len(topics) == 0 && p.Visible() {
		s.changes.DiscardChanges(job, p)
		return nil
	}
	changes, err := s.changes.ReadChangeLog(ctx, p)
	if err != nil {
		return err
	}
	state, err := parseCursor(changes.CursorState)
	if err != nil {
		return err
	}
	undelivered, err := s.reissues.findUndelivered(ctx, p.ID, changes.Records)
	if err != nil {
		return err
	}
	occurrences, sequence := state.applyRecords(p, changes.Records, undelivered, s.db.Now())
	encodedState, err := state.encodeState()
	if err != nil {
		return err
	}
	s.changes.AdvanceCursor(job, changes, encodedState)
	return s.stageNotices(ctx, job, view.NewProduct(p), topics, occurrences, sequence)
}

// processDeletion reads the fields of p from its last change record. A silent deletion has no such record.
func (s *Step) processDeletion(ctx context.Context, job *jobs.Job, p *product.Product) error {
	changes, err := s.changes.ReadChangeLog(ctx, p)
	if err != nil {
		return err
	}
	s.changes.AdvanceCursor(job, changes, "")
	index := slices.IndexFunc(changes.Records, func(record product.ChangeRecord) bool {
		return record.LastState != nil
	})
	if index < 0 {
		return nil
	}
	state, err := parseCursor(changes.CursorState)
	if err != nil {
		return err
	}
	productView, err := view.DecodeProduct(changes.Records[index].LastState)
	if err != nil {
		return err
	}
	topics, err := s.matcher.FindTopics(ctx, buildDeletedProduct(p.ID, &productView))
	if err != nil {
		return err
	}
	deletion := occurrence{Event: subscription.EventDeleted, SavedAt: changes.Records[index].SavedAt}
	sequence := state.getNextSequence(productView.UpdatedAt)
	return s.stageNotices(ctx, job, productView, topics, []occurrence{deletion}, sequence)
}

// buildDeletedProduct returns a product with the fields of lastView that subscriptions match.
func buildDeletedProduct(id int64, lastView *view.Product) *product.Product {
	p := &product.Product{
		ID:           id,
		Name:         lastView.Name,
		SKU:          lastView.SKU,
		Brand:        lastView.Brand,
		GroupName:    lastView.GroupName,
		Categories:   lastView.Categories,
		Description:  lastView.Description,
		Tags:         lastView.Tags,
		Options:      lastView.Options,
		Translations: lastView.Translations,
	}
	if lastView.GroupID != nil {
		p.GroupID = *lastView.GroupID
	}
	return p
}

// stageNotices stages a notice for each of occurrences that has a recipient.
func (s *Step) stageNotices(
	ctx context.Context, job *jobs.Job, productView view.Product,
	topics []subscription.Topic, occurrences []occurrence, sequence int64,
) error {
	if len(occurrences) == 0 || len(topics) == 0 {
		return nil
	}
	audiences := listAudiences(topics, occurrences)
	sample, err := s.sampler.Do(ctx, audiences)
	if err != nil {
		return err
	}
	prefixImageURLs(&productView, sample.baseURL)
	for _, o := range occurrences {
		write := &noticeWrite{source: job.Source, requestID: job.RequestID}
		write.notice = notice{
			occurrence: o, ProductID: productView.ID, ProductName: productView.Name, Sequence: sequence,
		}
		hasWebhooks := sample.assignAudiences(write, audiences)
		if hasWebhooks {
			write.Body, err = write.encodeWebhookBody(productView)
			if err != nil {
				return fmt.Errorf("encode the webhook body: %w", err)
			}
		}
		if len(write.subscribers) > 0 || len(write.remainingAudiences) > 0 {
			s.notices.Stage(job, write)
		}
	}
	return nil
}
