package api

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/notify"
)

func (s *Server) registerUnsubscribeRoutes(unsubscriber *notify.Unsubscriber) {
	handlers := unsubscribeHandlers{unsubscriber: unsubscriber}
	// Mail scanners follow links, so the GET request must not change any data.
	confirm := newUnsubscribeOperation(http.MethodGet, "confirm-unsubscribe", "Ask a recipient to confirm")
	s.registerRawRoute(confirm, handlers.showPage)
	submit := newUnsubscribeOperation(http.MethodPost, "unsubscribe", "Stop all mail to an address (RFC 8058)")
	s.registerRawRoute(submit, handlers.unsubscribeAddress)
}

func newUnsubscribeOperation(method, id, summary string) huma.Operation {
	token := &huma.Param{Name: "token", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}
	page := &huma.Response{
		Description: "A page for the recipient",
		Content:     map[string]*huma.MediaType{"text/html": {}},
	}
	return huma.Operation{
		OperationID: id,
		Summary:     summary,
		Method:      method,
		Path:        notify.UnsubscribePath + "{token}",
		Tags:        []string{"Subscriptions"},
		Security:    allowAnonymous(),
		Parameters:  []*huma.Param{token},
		Responses:   map[string]*huma.Response{"200": page},
	}
}

type unsubscribeHandlers struct {
	unsubscriber *notify.Unsubscriber
}

func (h unsubscribeHandlers) showPage(w http.ResponseWriter, r *http.Request) error {
	var page bytes.Buffer
	status := http.StatusOK
	err := h.unsubscriber.WritePage(r.Context(), &page, r.PathValue("token"))
	if errors.Is(err, notify.ErrInvalidToken) {
		status = http.StatusNotFound
	} else if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	_, _ = w.Write(page.Bytes()) // The write fails only if the client has disconnected.
	return nil
}

func (h unsubscribeHandlers) unsubscribeAddress(w http.ResponseWriter, r *http.Request) error {
	err := h.unsubscriber.Unsubscribe(r.Context(), r.PathValue("token"))
	if err != nil && !errors.Is(err, notify.ErrInvalidToken) {
		return err
	}
	return h.showPage(w, r)
}
