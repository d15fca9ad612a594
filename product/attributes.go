package product

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
)

// MaxAttributesDepth limits the nesting of objects and arrays in attributes, counting the attributes object itself.
// Responses and webhooks add a few levels, and the strictest common parser (System.Text.Json) accepts 64.
const MaxAttributesDepth = 32

// QuoteDeepAttributes returns stored unchanged if it is within MaxAttributesDepth. Otherwise it returns
// {"_json": TEXT}, where the string TEXT is stored. A database can hold such values from before the limit existed.
func QuoteDeepAttributes(stored json.RawMessage) json.RawMessage {
	if _, isTooDeep := findExcessDepth(stored, MaxAttributesDepth); !isTooDeep {
		return stored
	}
	// AppendQuote fails only for invalid UTF-8, which Save rejects.
	quoted, _ := jsontext.AppendQuote([]byte(`{"_json":`), stored)
	return append(quoted, '}')
}

// findExcessDepth returns the location of the first object or array in text that is nested deeper than maxDepth.
// It stops at a syntax error, which it leaves for the caller to report.
func findExcessDepth(text []byte, maxDepth int) (location jsontext.Pointer, found bool) {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= maxDepth {
		return "", false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return "", false
		}
	}
	return decoder.StackPointer(), true
}
