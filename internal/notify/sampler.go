package notify

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
)

// maxInlineDeliveries is the maximum number of deliveries of one notice that Step stores without a fan-out job.
const maxInlineDeliveries = 100

// audienceSample holds the first maxInlineDeliveries+1 subscribers of audiences, which shows whether each audience
// needs a fan-out job. It includes the base URL so that a batch of steps reads that setting only once.
type audienceSample struct {
	subscribers map[subscription.Audience][]subscription.Subscriber
	baseURL     string
}

// audienceSampler reads samples. Concurrent steps share one query.
type audienceSampler = database.Batcher[[]subscription.Audience, *audienceSample]

func newAudienceSampler(subscriptions *subscription.Store, baseURL *BaseURL) *audienceSampler {
	readSamples := func(ctx context.Context, audienceLists [][]subscription.Audience) ([]*audienceSample, error) {
		isListed := map[subscription.Audience]bool{}
		for _, audience := range slices.Concat(audienceLists...) {
			isListed[audience] = true
		}
		shared := &audienceSample{}
		var reads errgroup.Group
		reads.Go(func() (err error) {
			shared.baseURL, err = baseURL.resolveURL(ctx)
			return err
		})
		reads.Go(func() (err error) {
			audiences := slices.Collect(maps.Keys(isListed))
			shared.subscribers, err = subscriptions.ReadAudiences(ctx, audiences, maxInlineDeliveries+1)
			return err
		})
		if err := reads.Wait(); err != nil {
			return nil, err
		}
		return slices.Repeat([]*audienceSample{shared}, len(audienceLists)), nil
	}
	return database.NewBatcher(readSamples)
}

// listAudiences returns the audiences of topics that can receive any of occurrences. Webhook audiences come first,
// so that they never wait for the fan-out of a large mail audience.
func listAudiences(topics []subscription.Topic, occurrences []occurrence) []subscription.Audience {
	var audiences []subscription.Audience
	for _, topic := range topics {
		audiences = append(audiences, subscription.Audience{Topic: topic, IsWebhook: true})
	}
	if slices.ContainsFunc(occurrences, occurrence.isOfferEvent) {
		for _, topic := range topics {
			audiences = append(audiences, subscription.Audience{Topic: topic})
		}
	}
	return audiences
}

// assignAudiences adds the subscribers of small audiences to write.subscribers, and the other audiences to
// write.remainingAudiences. It reports whether a webhook may receive the notice.
func (s *audienceSample) assignAudiences(write *noticeWrite, audiences []subscription.Audience) (hasWebhooks bool) {
	for _, audience := range audiences {
		if !audience.IsWebhook && !write.isOfferEvent() {
			continue
		}
		sampled := s.subscribers[audience]
		matching := write.filterSubscribers(sampled)
		needsFanOut := len(sampled) > maxInlineDeliveries || len(write.subscribers)+len(matching) > maxInlineDeliveries
		if needsFanOut {
			write.remainingAudiences = append(write.remainingAudiences, audience)
		} else {
			write.subscribers = append(write.subscribers, matching...)
		}
		if audience.IsWebhook && (needsFanOut || len(matching) > 0) {
			hasWebhooks = true
		}
	}
	return hasWebhooks
}
