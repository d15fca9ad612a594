package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"aftersave/internal/auth"
	"aftersave/internal/validation"
	"aftersave/internal/web/form"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// maxPreferredWait limits the wait parameter of the Prefer header.
	maxPreferredWait = 2 * time.Minute

	minProcessingPollInterval = 2 * time.Millisecond
	maxProcessingPollInterval = 200 * time.Millisecond
)

func (p productRoutes) newSaveHandler(baseChange product.Change) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error { return p.saveProduct(w, r, baseChange) }
}

// saveProduct completes change from the request, saves it, and writes the response.
func (p productRoutes) saveProduct(w http.ResponseWriter, r *http.Request, change product.Change) (err error) {
	startedAt := time.Now()
	if err := readSaveOptions(r, &change); err != nil {
		return err
	}
	var submission form.ProductSubmission
	if r.Method != http.MethodDelete {
		submission, err = form.ReadProductSubmission(r, p.store)
		if err != nil {
			return err
		}
	}
	change.Input = submission.Input
	change.Uploads = submission.Uploads
	if err := checkStockScope(r, change); err != nil {
		submission.DiscardUnusedUploads(r.Context(), p.store, product.Result{Err: err})
		return err
	}
	if change.AddImages && len(change.Uploads)+len(change.Input.ImageURLs.Value) == 0 {
		return validation.NewFieldError("images", validation.CodeImagesRequired, nil)
	}
	result, err := p.catalog.Save(r.Context(), change)
	submission.DiscardUnusedUploads(r.Context(), p.store, result)
	if err != nil {
		return err
	}
	p.recorder.RecordSave(time.Since(startedAt))
	if !getCaller(r.Context()).HasAnyScope(auth.ScopeRead, auth.ScopeWrite) {
		writeStockLevel(w, &result.Product)
		return nil
	}
	p.writeSaveResponse(w, r, result)
	return nil
}

// readSaveOptions sets the fields of change that come from the path, the query and the headers of r.
func readSaveOptions(r *http.Request, change *product.Change) error {
	change.RequestID = getRequestID(r.Context())
	change.Actor = getCaller(r.Context()).Name
	change.IdempotencyKey = strings.Trim(r.Header.Get("Idempotency-Key"), `" `)
	change.IfVersion = parseETags(r.Header["If-Match"]...)
	change.UnlessVersion = parseETags(r.Header["If-None-Match"]...)
	if imageID := r.PathValue("image"); imageID != "" {
		change.RemoveImages = []string{imageID}
	}
	change.Target.ExternalID = strings.TrimSpace(r.PathValue("external_id"))
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err == nil {
		change.Target.ID = id
	}
	if change.Op != product.Create && change.Target == (product.Target{}) {
		return product.ErrNotFound
	}
	// Most saves have no query, and skip its parsing.
	if r.URL.RawQuery == "" || !r.URL.Query().Has("notify") {
		return nil
	}
	shouldNotify, err := strconv.ParseBool(r.URL.Query().Get("notify"))
	if err != nil {
		return validation.NewFieldError("notify", validation.CodeInvalidNotifyParameter, nil)
	}
	change.Silent = !shouldNotify
	return nil
}

// writeSaveResponse reports success even if a read of the processing state fails, because the save has committed.
func (p productRoutes) writeSaveResponse(w http.ResponseWriter, r *http.Request, result product.Result) {
	productView := view.NewProduct(&result.Product)
	productView.Processing = view.NewProcessing(jobs.Status{State: jobs.StateWaiting})
	timeout := parsePreferredWait(r.Header)
	// These outcomes enqueue no job, so the state of the previous job has to be read.
	if timeout > 0 || result.Outcome == product.Unchanged || result.Outcome == product.Replayed {
		productView = p.waitForProcessing(r.Context(), productView, timeout)
	}
	if result.Outcome == product.Replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	if r.Method == http.MethodDelete {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	status := http.StatusOK
	if result.Outcome == product.Created || r.Method == http.MethodPost {
		status = http.StatusCreated
		w.Header()["Location"] = []string{"/products/" + strconv.FormatInt(productView.ID, 10)}
	}
	w.Header()["Etag"] = []string{formatETag(productView.Version)}
	writeJSON(w, status, &productView)
}

// waitForProcessing returns the latest view of a product once its job has ended or timeout has passed.
// It polls the database, at least once, because any process may run the job.
func (p productRoutes) waitForProcessing(ctx context.Context, latest view.Product, timeout time.Duration) view.Product {
	getRequestState(ctx).releaseSlot()
	ctx, cancel := context.WithTimeout(ctx, timeout+time.Second)
	defer cancel()
	startedAt := time.Now()
	for {
		views, err := view.LoadProducts(ctx, p.catalog, []int64{latest.ID})
		if err == nil && len(views) == 0 {
			return latest
		}
		if err == nil {
			latest = views[0]
		}
		elapsed := time.Since(startedAt)
		if latest.Processing.HasEnded() || elapsed >= timeout {
			return latest
		}
		pollInterval := min(minProcessingPollInterval+elapsed/10, maxProcessingPollInterval, timeout-elapsed)
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return latest
		case <-p.stopping:
			return latest
		}
	}
}

// parsePreferredWait returns the wait parameter of the Prefer header (RFC 7240), or 0 if it is absent or malformed.
func parsePreferredWait(header http.Header) time.Duration {
	for _, line := range header["Prefer"] {
		for _, preference := range strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' }) {
			name, value, _ := strings.Cut(preference, "=")
			seconds, err := strconv.ParseUint(strings.Trim(value, `" `), 10, 32)
			if err == nil && strings.EqualFold(strings.TrimSpace(name), "wait") {
				return min(time.Duration(seconds)*time.Second, maxPreferredWait)
			}
		}
	}
	return 0
}
