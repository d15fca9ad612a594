package api

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/httpstep"
	"aftersave/internal/validation"
	"aftersave/internal/web/form"
)

// JobRequest documents the body of POST /jobs, which parseJobRequest reads.
type JobRequest struct {
	Kind  string `json:"kind" doc:"The name of a [[job]] in the pipeline file." example:"order.paid"`
	Key   string `json:"key,omitempty" maxLength:"255" doc:"Jobs of one kind and key run one at a time, in order. An integer is accepted too."`
	Data  any    `json:"data,omitempty" doc:"Any JSON value, which each step receives unchanged."`
	Delay string `json:"delay,omitempty" doc:"A duration of at most 365 days. A number counts seconds." example:"90s"`
}

// AcceptedJob is the response of POST /jobs.
type AcceptedJob struct {
	ID   int64  `json:"id" doc:"The job_id of its log lines. Merged requests share one."`
	Kind string `json:"kind"`
	Key  string `json:"key"`
}

// RegisterJobSubmissionRoute registers POST /jobs.
func (s *Server) RegisterJobSubmissionRoute(steps *httpstep.Service) {
	operation := describeJobRoute(http.MethodPost, "/jobs", "submit-job", "Start a job of the pipeline file")
	operation.Parameters = []*huma.Param{{
		Name:        "Idempotency-Key",
		In:          "header",
		Description: "For 24 hours, a repeat of the request with this key returns the first job.",
		Schema:      &huma.Schema{Type: huma.TypeString},
	}}
	operation.RequestBody = &huma.RequestBody{
		Required: true,
		Content:  map[string]*huma.MediaType{"application/json": {Schema: getSchema[JobRequest](s)}},
	}
	operation.Responses = map[string]*huma.Response{"202": {
		Description: "The job is committed",
		Content:     map[string]*huma.MediaType{"application/json": {Schema: getSchema[AcceptedJob](s)}},
	}}
	s.registerRawRoute(operation, func(w http.ResponseWriter, r *http.Request) error {
		submission, err := parseJobRequest(r)
		if err != nil {
			return err
		}
		receipt, err := steps.Submit(r.Context(), submission, strings.Trim(r.Header.Get("Idempotency-Key"), `" `))
		if err != nil {
			return err
		}
		if receipt.IsReplay {
			w.Header().Set("Idempotent-Replayed", "true")
		}
		writeJSON(w, http.StatusAccepted, AcceptedJob{ID: receipt.JobID, Kind: submission.Kind, Key: submission.Key})
		return nil
	})
}

// parseJobRequest keeps the text of data, so that no number in it loses precision.
func parseJobRequest(r *http.Request) (httpstep.Submission, error) {
	submission := httpstep.Submission{RequestID: getRequestID(r.Context())}
	body, err := form.ReadText(r)
	if err != nil {
		return submission, err
	}
	var members map[string]jsontext.Value
	err = json.Unmarshal(body, &members)
	if _, isOtherType := errors.AsType[*json.SemanticError](err); isOtherType {
		return submission, validation.New(validation.CodeJSONNotObject, nil)
	}
	if err != nil {
		return submission, validation.New(validation.CodeMalformedJSON, validation.Args{"Cause": err})
	}
	var errs validation.Errors
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if value := members[name]; value.Kind() != jsontext.KindNull {
			setJobMember(&submission, name, value, &errs)
		}
	}
	if submission.Kind == "" {
		errs.Add("kind", validation.CodeRequired, nil)
	}
	return submission, errs.Err()
}

func setJobMember(submission *httpstep.Submission, name string, value jsontext.Value, errs *validation.Errors) {
	if name == "data" {
		submission.Data = value
		return
	}
	text := string(value)
	isString := json.Unmarshal(value, &text) == nil
	switch name {
	case "kind":
		submission.Kind = text
	case "key":
		submission.Key = text
		if !isString && strings.Trim(text, "-0123456789") != "" {
			errs.Add(name, validation.CodeInvalidJobKey, nil)
		}
	case "delay":
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		var err error
		submission.Delay, err = time.ParseDuration(text)
		if err != nil {
			errs.Add(name, validation.CodeInvalidJobDelay, nil)
		}
	default:
		errs.Add(name, validation.CodeUnknownJobMember, nil)
	}
}
