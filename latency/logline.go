package latency

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// logLine holds the fields of one log line that the report uses. Its slices alias the input buffer.
type logLine struct {
	timestamp, message    []byte
	kind, source, outcome []byte
	jobID, resource, host []byte
	durations             []durationField // It holds every field named *_ms.
	// verdict is the rest of the line, starting at the value of the "verdict" field.
	verdict []byte
}

type durationField struct {
	name  []byte // It omits the suffix _ms.
	value []byte
}

// parse reads text in the JSON or console format, with an optional log collector prefix. It returns false if text
// contains no JSON object or is truncated.
func (l *logLine) parse(text []byte) bool {
	head, _, found := bytes.Cut(text, []byte(`{"`))
	*l = logLine{durations: l.durations[:0]}
	if !found || !bytes.HasSuffix(bytes.TrimSpace(text), []byte("}")) {
		return false
	}
	l.scanFields(text[len(head):])
	if l.message != nil {
		return true
	}
	if len(head) > 0 {
		return l.parseConsoleHeader(head)
	}
	// Docker's json-file driver and `journalctl -o json` put the line inside an object of their own.
	var wrapper struct{ Log, Message string }
	return json.Unmarshal(text, &wrapper) == nil && l.parse([]byte(wrapper.Log+wrapper.Message))
}

// scanFields parses the flat JSON object that the logger writes. With encoding/json, a million lines would take
// several times the limit of two seconds.
func (l *logLine) scanFields(text []byte) {
	for len(text) > 0 {
		var name, value []byte
		name, text = scanString(text)
		for len(text) > 0 && (text[0] == ':' || text[0] == ' ') {
			text = text[1:]
		}
		if string(name) == "verdict" {
			l.verdict = text
			return
		}
		if len(text) > 0 && text[0] == '"' {
			value, text = scanString(text)
		} else {
			end := 0
			for end < len(text) && text[end] != ',' && text[end] != '}' {
				end++
			}
			value = text[:end]
			text = text[end:]
		}
		l.setField(name, value)
	}
}

// scanString returns the next quoted string in text, without decoding its escapes, and the remaining bytes.
func scanString(text []byte) (inside, rest []byte) {
	start := 0
	for start < len(text) && text[start] != '"' {
		start++
	}
	for end := start + 1; end < len(text); end++ {
		switch text[end] {
		case '\\':
			end++
		case '"':
			return text[start+1 : end], text[end+1:]
		}
	}
	return nil, nil
}

func (l *logLine) setField(name, value []byte) {
	switch string(name) {
	case "ts":
		l.timestamp = value
	case "msg":
		l.message = value
	case "kind":
		l.kind = value
	case "source":
		l.source = value
	case "job_id":
		l.jobID = value
	case "resource":
		l.resource = value
	case "host":
		l.host = value
	case "outcome":
		l.outcome = value
	default:
		if name, isDuration := bytes.CutSuffix(name, []byte("_ms")); isDuration {
			l.durations = append(l.durations, durationField{name, value})
		}
	}
}

// parseConsoleHeader parses head as "PREFIX TIME LEVEL MESSAGE". journald replaces tabs with spaces and rsyslog
// with #011, so the fields are located from the last Z, which ends the timestamp.
func (l *logLine) parseConsoleHeader(head []byte) bool {
	end := bytes.LastIndexByte(head, 'Z') + 1
	start := end - len("2006-01-02T15:04:05.000Z")
	if start < 0 {
		return false
	}
	const tab = "\t #01"
	words := bytes.Trim(head[end:], tab)
	l.timestamp = head[start:end]
	l.message = bytes.TrimLeft(words[bytes.IndexAny(words, tab)+1:], tab)
	return true
}

func (f durationField) parseDuration() (time.Duration, bool) {
	const century = 100 * 365 * 24 * 3600 * 1000
	ms, err := strconv.ParseFloat(string(f.value), 64)
	return time.Duration(ms*1000+0.5) * time.Microsecond, err == nil && ms >= 0 && ms < century
}
