package product

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"aftersave/internal/validation"
)

// ParseJSON parses a JSON object, in which null clears a field. It returns validation.Errors for invalid fields,
// and a *validation.Error without a field if body is not a JSON object.
func ParseJSON(body []byte) (Input, error) {
	fields, err := parseJSONObject(body)
	if err != nil {
		return Input{}, err
	}
	var input Input
	var fieldErrors validation.Errors
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch name {
		case "id", "version", "in_stock", "processing", createdAtField, "updated_at":
			// Read-only fields are ignored, so that a client can send back a product that it has read.
			continue
		}
		if err := input.SetJSON(name, fields[name]); err != nil {
			fieldErrors.AddCause(name, err)
		}
	}
	return input, fieldErrors.Err()
}

func parseJSONObject(body []byte) (map[string]json.RawMessage, error) {
	if !utf8.Valid(body) {
		return nil, validation.New(validation.CodeJSONNotUTF8, nil)
	}
	var fields map[string]json.RawMessage
	err := json.Unmarshal(body, &fields)
	if syntaxErr, isSyntaxError := errors.AsType[*json.SyntaxError](err); isSyntaxError {
		// The decoder reports nesting past its own, much higher limit as a syntax error.
		if location, isTooDeep := findExcessDepth(body, 1+MaxAttributesDepth); isTooDeep {
			field := slices.Collect(location.Tokens())[0]
			return nil, validation.Errors{ErrAttributesTooDeep.WithField(field)}
		}
		return nil, validation.New(validation.CodeMalformedJSON, validation.Args{"Cause": syntaxErr.Error()})
	}
	if fields == nil {
		return nil, validation.New(validation.CodeJSONNotObject, nil)
	}
	return fields, nil
}

// SetJSON parses value, which must be valid JSON without surrounding white space, into the field whose name is name:
// one of ListFields, "image_urls" or "images". The value null clears a field.
func (in *Input) SetJSON(name string, value json.RawMessage) (err error) {
	switch name {
	case imagesField:
		in.Images, err = parseImageEdits(value)
		return err
	case imageURLsField:
		in.ImageURLs.Given = true
		in.ImageURLs.Value, err = parseJSONList(string(value))
		return err
	}
	field, isKnown := FindField(name)
	if !isKnown {
		return errUnknownField
	}
	text, isScalar := parseJSONScalar(value)
	switch {
	case !field.Type.IsScalar() || field.Type == TypeBoolean && !isScalar:
		text = string(value)
	case !isScalar:
		return validation.New(validation.CodeScalarRequired, nil)
	}
	return field.setInput(in, field.trimText(text))
}

// parseJSONScalar returns the content of a string, the literal of a number, or "" for null.
func parseJSONScalar(value json.RawMessage) (text string, isScalar bool) {
	if value[0] == '"' && !slices.Contains(value, '\\') {
		return string(value[1 : len(value)-1]), true
	}
	if value[0] == '"' || value[0] == 'n' {
		err := json.Unmarshal(value, &text)
		return text, err == nil
	}
	_, err := strconv.ParseFloat(string(value), 64)
	return string(value), err == nil
}

// parseJSONList parses a list of strings or numbers. An empty text and null give nil.
func parseJSONList(text string) ([]string, error) {
	var items []json.RawMessage
	if text != "" && json.Unmarshal([]byte(text), &items) != nil {
		return nil, errStringListRequired
	}
	var texts []string
	for _, item := range items {
		text, isScalar := parseJSONScalar(item)
		if !isScalar {
			return nil, errStringListRequired
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// parseJSONMap parses an object. An empty text, null and [], which is how PHP encodes an empty object, give nil.
func parseJSONMap[T any](text string, parseMember func(json.RawMessage) (T, error)) (map[string]T, error) {
	if text == "" || text == "[]" {
		return nil, nil
	}
	var rawMembers map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &rawMembers) != nil {
		return nil, validation.New(validation.CodeAttributesNotObject, nil)
	}
	members := make(map[string]T, len(rawMembers))
	for key, value := range rawMembers {
		member, err := parseMember(value)
		if err != nil {
			return nil, err
		}
		members[key] = member
	}
	return convertEmptyMapToNil(members), nil
}
