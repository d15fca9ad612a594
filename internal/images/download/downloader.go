// Package download fetches the image at a user-supplied URL into the image storage, and classifies each
// failure as transient or permanent.
package download

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"aftersave/internal/expiry"
	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
)

const (
	defaultTotalTimeout = 45 * time.Second
	defaultIdleTimeout  = 8 * time.Second
	// reducedIdleTimeout applies to a host that has timed out within unresponsiveHostTTL, so that the products
	// that wait for it reach their later steps sooner.
	reducedIdleTimeout  = 2 * time.Second
	unresponsiveHostTTL = 5 * time.Minute
)

// Store is the subset of *storage.Store that a Downloader uses.
type Store interface {
	PutDownloaded(ctx context.Context, imageID string, content io.Reader) (storage.Upload, error)
}

// Downloader downloads images. It is safe for concurrent use.
type Downloader struct {
	transport http.RoundTripper
	store     Store
	// idleTimeout limits the wait for the response header, and then for each read of the body.
	idleTimeout        time.Duration
	reducedIdleTimeout time.Duration
	totalTimeout       time.Duration
	unresponsiveHosts  *expiry.Set[string]
}

// New returns a Downloader that connects only to the addresses that guard allows.
func New(store Store, guard *outbound.Guard) *Downloader {
	return &Downloader{
		transport:          guard.NewTransport(),
		store:              store,
		idleTimeout:        defaultIdleTimeout,
		reducedIdleTimeout: reducedIdleTimeout,
		totalTimeout:       defaultTotalTimeout,
		unresponsiveHosts:  expiry.NewSet[string](unresponsiveHostTTL),
	}
}

// DownloadImage makes one attempt to store the image at sourceURL under imageID. A failure of
// the URL, the host or the content is an *Error. Any other error comes from ctx or from the storage.
func (d *Downloader) DownloadImage(ctx context.Context, imageID, sourceURL string) (storage.Upload, error) {
	host := outbound.ParseHost(sourceURL)
	wasUnresponsive := d.unresponsiveHosts.Contains(host)
	idleTimeout := d.idleTimeout
	if wasUnresponsive {
		idleTimeout = d.reducedIdleTimeout
	}
	upload, err := d.fetchOriginal(ctx, imageID, sourceURL, idleTimeout)
	_, isClassified := errors.AsType[*Error](err)
	switch {
	case err == nil:
		d.unresponsiveHosts.Remove(host)
		return upload, nil
	case ctx.Err() != nil:
		return upload, ctx.Err()
	case errors.Is(err, errIdleTimeout) && !wasUnresponsive:
		d.unresponsiveHosts.Add(host)
		return upload, err
	case isClassified, errors.Is(err, storage.ErrUnavailable):
		return upload, err
	}
	return upload, &Error{Cause: err}
}

// fetchOriginal applies the timeouts only to the HTTP request; the storage has its own timeouts.
func (d *Downloader) fetchOriginal(
	ctx context.Context, imageID, sourceURL string, idleTimeout time.Duration,
) (storage.Upload, error) {
	requestCtx, cancelDeadline := context.WithTimeoutCause(ctx, d.totalTimeout, errDeadlineExceeded)
	defer cancelDeadline()
	requestCtx, cancel := context.WithCancelCause(requestCtx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(errIdleTimeout) })
	defer idleTimer.Stop()

	response, err := outbound.FetchURL(requestCtx, d.transport, sourceURL, http.Header{
		"User-Agent": {"aftersave"},
		// Hosts that transcode on demand honour this header, and these formats are the fastest to decode.
		"Accept": {"image/jpeg, image/png, */*;q=0.5"},
	})
	if errors.Is(err, outbound.ErrInvalidURL) || errors.Is(err, outbound.ErrInvalidRedirect) {
		return storage.Upload{}, err
	}
	if err != nil {
		// This includes outbound.ErrRefused, because a process with other flags may make the next attempt.
		return storage.Upload{}, wrapNetworkError(requestCtx, err)
	}
	defer response.Body.Close()
	if err := checkResponse(response); err != nil {
		return storage.Upload{}, err
	}
	body := idleTimeoutReader{reader: response.Body, timer: idleTimer, timeout: idleTimeout}
	upload, err := d.store.PutDownloaded(ctx, imageID, body)
	if errors.Is(err, storage.ErrRead) {
		return upload, wrapNetworkError(requestCtx, err)
	}
	return upload, err
}

// wrapNetworkError prefers the cause of requestCtx to err, which HTTP/2 reports as context.Canceled.
func wrapNetworkError(requestCtx context.Context, err error) error {
	return &Error{Cause: cmp.Or(context.Cause(requestCtx), err), IsTransient: true}
}

// idleTimeoutReader runs timer only during Read, so that the time spent in the storage does not count.
type idleTimeoutReader struct {
	reader  io.Reader
	timer   *time.Timer
	timeout time.Duration
}

func (r idleTimeoutReader) Read(buffer []byte) (int, error) {
	r.timer.Reset(r.timeout)
	defer r.timer.Stop()
	return r.reader.Read(buffer)
}
