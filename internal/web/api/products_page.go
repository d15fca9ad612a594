package api

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"aftersave/internal/web/form"
	"aftersave/internal/web/view"
	"aftersave/product"
)

const (
	pageBufferBytes = 32 << 10
	// pageStallTimeout limits the wait for each product after the first. It exceeds the write timeout, after
	// which a stalled client releases the read buffer that this request may be waiting for.
	pageStallTimeout = 3 * form.ClientIdleTimeout
)

// productSource returns the products of a page. It is called when the response is written.
type productSource func(context.Context) iter.Seq2[Product, error]

// newVisibleSource returns a source of the products of ids that the request may see. It yields drafts only if
// includeDrafts is set and the request has the token. An empty language selects the original texts.
func newVisibleSource(catalog *product.Catalog, ids []int64, includeDrafts bool, language string) productSource {
	return func(ctx context.Context) iter.Seq2[Product, error] {
		if isAuthorized(ctx) {
			return streamFullViews(catalog.StreamSnapshots(ctx, ids), includeDrafts, language)
		}
		return streamPublicViews(catalog.StreamProducts(ctx, ids), language)
	}
}

func streamFullViews(
	snapshots iter.Seq2[product.Snapshot, error], includeDrafts bool, language string,
) iter.Seq2[Product, error] {
	return func(yield func(Product, error) bool) {
		for snapshot, err := range snapshots {
			if err == nil && !includeDrafts && !snapshot.Visible() {
				continue
			}
			snapshot.Product = snapshot.Translate(language)
			if !yield(Product{full: new(view.NewProductWithStatus(&snapshot))}, err) {
				return
			}
		}
	}
}

func streamPublicViews(products iter.Seq2[product.Product, error], language string) iter.Seq2[Product, error] {
	return func(yield func(Product, error) bool) {
		for p, err := range products {
			if err == nil && !p.Visible() {
				continue
			}
			if !yield(Product{public: new(view.NewPublicProduct(new(p.Translate(language))))}, err) {
				return
			}
		}
	}
}

// streamProductPage responds with a ProductPage, encoding one product at a time.
func (s *Server) streamProductPage(source productSource, encoder *pageEncoder) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		hasStarted, err := writeProductPage(r.Context(), w, source, encoder)
		switch {
		case err == nil:
		case hasStarted:
			// The call logs err, and its document is not needed.
			_ = s.prepareProblem(r.Context(), err)
			// The status may have been sent, so only an aborted connection can report the failure.
			panic(http.ErrAbortHandler)
		default:
			s.writeProblem(w, r, err)
		}
	}}
}

// writeProductPage returns the error of source, if any, and whether it had begun to write by then.
// A write error means that the client has disconnected, so it ends the response without a log line.
func writeProductPage(
	ctx context.Context, w http.ResponseWriter, source productSource, encoder *pageEncoder,
) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(readTimeout, cancel)
	defer timer.Stop()

	w.Header()["Content-Type"] = []string{"application/json"}
	writer := bufio.NewWriterSize(w, pageBufferBytes)
	_, _ = writer.WriteString(`{"items":[`)
	hasStarted := false
	for item, err := range source(ctx) {
		if err != nil {
			return hasStarted, fmt.Errorf("read a page of products: %w", err)
		}
		timer.Stop()
		if hasStarted {
			_ = writer.WriteByte(',')
		}
		hasStarted = true
		if encoder.writeItem(writer, item) != nil {
			panic(http.ErrAbortHandler)
		}
		timer.Reset(pageStallTimeout)
	}
	_ = encoder.writeSummary(writer)
	_ = writer.Flush()
	return hasStarted, nil
}
