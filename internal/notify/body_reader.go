package notify

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"
)

// These limits bound the memory of webhook bodies, regardless of their size and of the number of endpoints.
const (
	// maxInlineBodyBytes is the size up to which a body is read with its page of deliveries.
	maxInlineBodyBytes = 2 << 10
	// maxReadAheadBytes limits the other bodies that one job reads in a query. A body above it counts as large.
	maxReadAheadBytes = 128 << 10
	// maxLargeBodyBytes is the total size of the large bodies that a process sends concurrently.
	maxLargeBodyBytes = 16 << 20
)

// bodyReader reads the bodies of one page of webhook deliveries as they are sent.
type bodyReader struct {
	store          *deliveryStore
	largeBodyBytes *semaphore.Weighted
	buffered       map[int64]*notice
}

// readFirstBody returns the body of deliveries[0], and may buffer the bodies of the following deliveries.
// The caller must call release when it has sent the body.
func (r *bodyReader) readFirstBody(
	ctx context.Context, deliveries []pendingDelivery,
) (body []byte, release func(), err error) {
	first := deliveries[0].notice
	release = func() {}
	if first.BodySize <= maxInlineBodyBytes {
		return first.Body, release, nil
	}
	if first.BodySize > maxReadAheadBytes {
		weight := min(first.BodySize, maxLargeBodyBytes)
		if err := r.largeBodyBytes.Acquire(ctx, weight); err != nil {
			return nil, nil, err
		}
		release = func() { r.largeBodyBytes.Release(weight) }
	}
	body, err = r.takeBody(ctx, deliveries)
	if err != nil {
		release()
		return nil, nil, err
	}
	return body, release, nil
}

// takeBody removes the body of deliveries[0] from the buffer, which it refills if that body is missing.
func (r *bodyReader) takeBody(ctx context.Context, deliveries []pendingDelivery) (body []byte, err error) {
	noticeID := deliveries[0].NoticeID
	if r.buffered[noticeID] == nil {
		r.buffered, err = r.store.readBodies(ctx, listReadAheadIDs(deliveries))
		if err != nil {
			return nil, err
		}
	}
	found := r.buffered[noticeID]
	if found == nil {
		return nil, fmt.Errorf("notice %d was pruned before its body was read", noticeID)
	}
	delete(r.buffered, noticeID)
	return found.Body, nil
}

// listReadAheadIDs returns the notice ids of deliveries[0] and of the next bodies that fit in maxReadAheadBytes.
func listReadAheadIDs(deliveries []pendingDelivery) []int64 {
	var ids []int64
	var totalBytes int64
	for _, delivery := range deliveries {
		if delivery.notice == nil || delivery.notice.BodySize <= maxInlineBodyBytes {
			continue
		}
		totalBytes += delivery.notice.BodySize
		if len(ids) > 0 && totalBytes > maxReadAheadBytes {
			break
		}
		ids = append(ids, delivery.NoticeID)
	}
	return ids
}
