// Package config reads the pipeline file, in which a shop declares its own steps and jobs.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/robfig/cron/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"aftersave/jobs"
)

// File is a valid pipeline file. The zero value declares nothing.
type File struct {
	// Secrets holds the keys that each sign every call. There are several during a rotation.
	Secrets []string
	// Steps holds the steps that join post-processing, in the order in which they run.
	Steps []ProductStep
	Jobs  []Job
}

// Step is one HTTP call.
type Step struct {
	Name    string
	URL     string
	Headers http.Header
	Timeout time.Duration
	// Concurrency limits the simultaneous calls of all processes. The value 0 means that the file sets no limit.
	Concurrency int
	// CallInterval is the minimum time between two calls of any process, or 0 if there is no rate limit.
	CallInterval time.Duration
}

// ProductStep is a step of post-processing.
type ProductStep struct {
	Step
	// Anchor is the name of the last built-in step that runs before this one. It is empty for a step that runs last.
	Anchor string
	// WatchFields is empty if every change causes a call.
	WatchFields []string
}

// Job is a kind of job that consists of HTTP calls.
type Job struct {
	Name        string
	RetryPolicy jobs.RetryPolicy
	Steps       []Step
	// IsTriggeredBySave makes each save of a product request a run.
	IsTriggeredBySave bool
	// Debounce, unless 0, delays a run by this long, and merges the requests that arrive meanwhile into it.
	Debounce time.Duration
	// DebounceKey names the product field whose value is the key of a triggered run, or is empty.
	DebounceKey string
	// Schedule is nil if the job has none.
	Schedule cron.Schedule
}

// Environment holds the names that a pipeline file can refer to.
type Environment struct {
	// BuiltinSteps holds the built-in steps of post-processing, in order.
	BuiltinSteps []string
	// ReservedSteps holds further names that a step of post-processing must not have.
	ReservedSteps []string
	BuiltinKinds  []string
	ProductFields []string
	// GetVariable returns the value of an environment variable, or "" if it is not set.
	GetVariable func(name string) string
}

// Load reads the file at path. Its error lists every mistake with its line, and contains no secret, URL or header.
func Load(path string, environment Environment) (File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	// Editors on Windows write a byte order mark, and PowerShell writes UTF-16.
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	var values map[string]any
	err = toml.NewDecoder(bytes.NewReader(text)).Decode(&values)
	if syntaxErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntaxErr.Position()
		return File{}, fmt.Errorf("%s line %d: %w", path, line, err)
	}
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	source := &document{path: path, environment: environment, lines: indexLines(text)}
	file := parseFile(&table{document: source, values: values})
	return file, source.joinErrors()
}
