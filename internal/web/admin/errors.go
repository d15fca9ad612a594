package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"go.uber.org/zap"

	"aftersave/internal/web/problem"
)

// showError localizes err into Alert and Errors, and returns its HTTP status. An error about one of fieldNames
// appears beside that field. A server error is logged.
func (p *pageContext) showError(err error, fieldNames ...string) (status int) {
	document := problem.Build(err, p.Code)
	for _, fieldError := range document.Errors {
		_, fieldName, _ := strings.Cut(fieldError.Location, ".")
		if slices.Contains(fieldNames, fieldName) {
			p.Errors[fieldName] = p.formatSentence(fieldError.Message)
		}
	}
	p.Alert = p.formatSentence(document.Detail)
	if len(p.Errors) > 0 {
		p.Alert = p.Translate("Nothing was saved. Correct what is marked below.")
	}
	if document.Status >= http.StatusInternalServerError && !errors.Is(err, context.Canceled) {
		p.log.Error("request failed", zap.String("request_id", p.getRequestID()), zap.Error(err))
		p.Alert += " (" + p.getRequestID() + ")"
	}
	return document.Status
}

// renderErrorPage responds with the error page, or with plain text if its template fails.
func (p *pageContext) renderErrorPage(cause error) {
	status := p.showError(cause)
	p.Refresh = refreshSchedule{}
	if err := p.renderTemplate(status, "error", status); err != nil {
		http.Error(p.response, p.Alert, status)
	}
}
