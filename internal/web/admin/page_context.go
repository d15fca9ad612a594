package admin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/auth"
)

const (
	pageSize      = 50
	maxFormBytes  = 64 << 10
	maxDrainBytes = 1 << 30
)

// pageContext holds the state of one request. Templates use its exported fields and methods.
type pageContext struct {
	*language
	Theme string
	// Caller is nil unless the page has a session. Sections lists the navigation items that it may open.
	Caller   *auth.Caller
	Sections []string
	// IsOutboundDisabled is set while the database is a copy, which sends no mail or webhook.
	IsOutboundDisabled bool
	// Section is the navigation item that contains the page.
	Section string
	Title   string
	// Notice confirms the previous action.
	Notice string
	// Alert is the error message for the whole page.
	Alert string
	// Errors maps the names of form fields to their error messages.
	Errors  map[string]string
	Refresh refreshSchedule
	// Data is the value that the handler passed to its template.
	Data any

	response http.ResponseWriter
	request  *http.Request
	ctx      context.Context
	query    url.Values
	log      *zap.Logger
}

// refreshSchedule makes live.js fetch URL after Delay, and replace the elements that have a data-live attribute.
// A Delay of 0 disables the refresh.
type refreshSchedule struct {
	URL   string
	Delay time.Duration
}

func (s *Site) newPageContext(w http.ResponseWriter, r *http.Request) *pageContext {
	page := &pageContext{
		Errors:   map[string]string{},
		response: w,
		request:  r,
		ctx:      r.Context(),
		query:    r.URL.Query(),
		log:      s.log,
	}
	page.language = s.chooseLanguage(page)
	page.Theme = page.getCookie(themeCookie)
	page.Section, _, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/admin/"), "/")
	page.Notice = page.Labels["notice"][page.query.Get("notice")]
	page.query.Del("notice")
	return page
}

// WithTitle sets Title and returns p, so that a template can pass the result to the layout.
func (p *pageContext) WithTitle(title string) *pageContext {
	p.Title = title
	return p
}

// GetParameter returns the value of the query parameter name, or "" if it is absent.
func (p *pageContext) GetParameter(name string) string { return p.query.Get(name) }

// getRequestID returns the id that the server assigned to the request before it called the site.
func (p *pageContext) getRequestID() string { return p.response.Header().Get("X-Request-Id") }

func (p *pageContext) scheduleRefresh(delay time.Duration) {
	p.Refresh = refreshSchedule{URL: p.BuildURL("cursor", p.GetParameter("cursor")), Delay: delay}
}

// parsePathID returns the path parameter name as an integer, or else -1, which matches no row.
func (p *pageContext) parsePathID(name string) int64 {
	id, err := strconv.ParseInt(p.request.PathValue(name), 10, 64)
	if err != nil {
		return -1
	}
	return id
}

// parseCursor returns the query parameter cursor as an integer, or 0 for the first page.
func (p *pageContext) parseCursor() int64 {
	cursor, _ := strconv.ParseInt(p.GetParameter("cursor"), 10, 64)
	return cursor
}

// splitPage takes the result of a query for pageSize+1 items. It returns at most pageSize items, and the cursor of
// the next page, which is empty on the last page.
func splitPage[T any](items []T, getID func(T) int64) (pageItems []T, nextCursor string) {
	if len(items) <= pageSize {
		return items, ""
	}
	return items[:pageSize], strconv.FormatInt(getID(items[pageSize-1]), 10)
}

// parseForm returns the fields of a URL-encoded body. It omits malformed fields, which then fail validation as
// missing ones do.
func (p *pageContext) parseForm() url.Values {
	p.request.Body = http.MaxBytesReader(p.response, p.request.Body, maxFormBytes)
	_ = p.request.ParseForm()
	return p.request.PostForm
}

// drainBody discards the rest of a rejected upload, because a browser shows no response while it is still sending.
func (p *pageContext) drainBody() { _, _ = io.CopyN(io.Discard, p.request.Body, maxDrainBytes) }

// renderTemplate responds with templates/NAME.html. If the template fails, it writes nothing.
func (p *pageContext) renderTemplate(status int, name string, data any) error {
	p.Data = data
	var body bytes.Buffer
	if err := p.templates.ExecuteTemplate(&body, name+".html", p); err != nil {
		return fmt.Errorf("render page: %w", err)
	}
	p.response.Header().Set("Content-Type", "text/html; charset=utf-8")
	p.response.WriteHeader(status)
	// The write fails only if the client has disconnected.
	_, _ = body.WriteTo(p.response)
	return nil
}
