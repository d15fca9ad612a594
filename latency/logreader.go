package latency

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	maxLineBytes = 256 << 10
	// maxNameCount limits the distinct kind, source and step names, so that memory is bounded for any input.
	maxNameCount = 256
)

// LogReader aggregates the job lines of any number of logs, in any order, in constant memory.
type LogReader struct {
	saveKind string
	target   time.Duration
	since    time.Time

	lineCount, jobLineCount int64
	firstTime, lastTime     time.Time
	counters                JobCountersList
	minutes                 minuteIndex
	warning                 *loggedDiagnosis
	// shopKinds holds the kinds that are not maintenance.
	shopKinds map[string]bool

	line  logLine
	names map[string]string
	steps []StepTime
}

// NewLogReader returns a reader that ignores lines logged before since. It compares the delay of jobs with kind
// saveKind and source SourceSave with target.
func NewLogReader(saveKind string, target time.Duration, since time.Time) *LogReader {
	return &LogReader{saveKind: saveKind, target: target, since: since,
		minutes: minuteIndex{target: target, byStart: map[int64]*minuteStats{}}, names: map[string]string{},
		shopKinds: map[string]bool{saveKind: true}}
}

// ReadLog parses log, in the JSON or console format. It skips unrelated lines and lines over maxLineBytes.
func (r *LogReader) ReadLog(log io.Reader) error {
	lines := bufio.NewReaderSize(log, maxLineBytes)
	for {
		line, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			line = nil
			_, err = lines.ReadSlice('\n')
		}
		if len(line) > 0 {
			r.lineCount++
			r.readLine(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *LogReader) readLine(text []byte) {
	var at time.Time
	line := &r.line
	ok := line.parse(text) && at.UnmarshalText(line.timestamp) == nil
	if !ok || at.Before(r.since) {
		return
	}
	switch string(line.message) {
	case startedMessage:
		ok = r.readStart(line, at)
	case finishedMessage:
		ok = r.readFinish(line, at)
	case lateMessage:
		r.readWarning(line, at)
		return
	default:
		return
	}
	if !ok {
		return
	}
	r.jobLineCount++
	if r.jobLineCount == 1 || at.Before(r.firstTime) {
		r.firstTime = at
	}
	if at.After(r.lastTime) {
		r.lastTime = at
	}
}

func (r *LogReader) readStart(line *logLine, at time.Time) bool {
	i := slices.IndexFunc(line.durations, func(f durationField) bool { return string(f.name) == "delay" })
	if i < 0 {
		return false
	}
	delay, ok := line.durations[i].parseDuration()
	counters := r.getLineCounters(line)
	if !ok || counters == nil {
		return false
	}
	counters.Delay.Observe(delay)
	// A maintenance job has the key 0, so its id is only the three digits of its kind.
	if len(line.jobID) > 3 || counters.Source == sourceRebuild {
		r.shopKinds[counters.Kind] = true
	}
	if r.isSaveWork(counters) {
		waitedFor := slotKey{resource: r.internName(line.resource)}
		if delay > r.target {
			waitedFor.host = replaceControlCharacters(string(line.host))
		}
		r.minutes.recordStart(at, delay, waitedFor)
	}
	return true
}

func (r *LogReader) readFinish(line *logLine, at time.Time) bool {
	counters := r.getLineCounters(line)
	if counters == nil || !r.isSaveWork(counters) {
		return counters != nil
	}
	result := Result{Outcome: r.internName(line.outcome), Steps: r.steps[:0]}
	for _, field := range line.durations {
		elapsed, ok := field.parseDuration()
		if !ok {
			return false
		}
		switch name := r.internName(field.name); name {
		case "run":
			result.Run = elapsed
		case "total":
			result.Total = elapsed
		case "", "slot_wait":
		default:
			result.Steps = append(result.Steps, StepTime{Name: name, Duration: elapsed})
		}
	}
	r.steps = result.Steps
	counters.recordResult(result)
	r.minutes.recordFinish(at, result)
	return true
}

// readWarning retains the most severe diagnosis that the server logged.
func (r *LogReader) readWarning(line *logLine, at time.Time) {
	logged := &loggedDiagnosis{loggedAt: at}
	err := json.NewDecoder(bytes.NewReader(line.verdict)).Decode(&logged.diagnosis)
	if err != nil {
		return
	}
	logged.diagnosis.Sentence = replaceControlCharacters(logged.diagnosis.Sentence)
	if r.warning == nil || logged.isMoreSevereThan(r.warning) {
		r.warning = logged
	}
}

func (r *LogReader) getLineCounters(line *logLine) *JobCounters {
	kind := r.internName(line.kind)
	if kind == "" {
		return nil
	}
	return r.counters.getOrCreate(kind, r.internName(line.source))
}

func (r *LogReader) isSaveWork(t *JobCounters) bool {
	return t.Kind == r.saveKind && t.Source == SourceSave
}

// internName returns text with control characters replaced, allocating once for each distinct name. It returns ""
// for a new name once maxNameCount names are stored.
func (r *LogReader) internName(text []byte) string {
	name, known := r.names[string(text)]
	if !known && len(r.names) < maxNameCount {
		name = replaceControlCharacters(string(text))
		r.names[string(text)] = name
	}
	return name
}

func replaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
