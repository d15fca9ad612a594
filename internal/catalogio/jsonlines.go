package catalogio

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// jsonLineParser parses JSON Lines. It caches the layout, because consecutive lines usually have equal keys.
type jsonLineParser struct {
	file *importFile
	// header holds the sorted keys of the last object. It is nil before the first.
	header []string
	layout *layout
	// profiles has an element for each of header.
	profiles      []*columnProfile
	profilesByKey map[string]*columnProfile
}

// readJSON spools one object per line. The keys are column names, and may differ between lines.
func (f *importFile) readJSON(ctx context.Context, source io.ReaderAt, size int64) error {
	text, err := spreadsheet.NewTextReader(io.NewSectionReader(source, 0, size), f.request.Encoding)
	if err != nil {
		return err
	}
	parser := jsonLineParser{file: f, profilesByKey: map[string]*columnProfile{}}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(nil, spreadsheet.MaxRowBytes)
	lineNumber := 0
	for scanner.Scan() {
		lineNumber++
		line := bytes.TrimSpace(scanner.Bytes())
		if len(line) == 0 {
			continue
		}
		r := row{number: lineNumber}
		if err := parser.parseLine(line, &r); err != nil {
			return err
		}
		if err := f.spoolRow(ctx, &r); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		args := validation.Args{"Line": lineNumber + 1, "Limit": spreadsheet.MaxRowBytes >> 20}
		return validation.New(validation.CodeImportLineTooLong, args)
	}
	if scanner.Err() != nil {
		return scanner.Err()
	}
	f.numbers.defaultMark = numeral.Point
	_, mappingErr := spreadsheet.ResolveMappings(f.mappings, slices.Sorted(maps.Keys(parser.profilesByKey)))
	if mappingErr != nil {
		return f.checkColumns(validation.Collect(mappingErr)[0].WithField(""))
	}
	return f.checkColumns(nil)
}

// parseLine fills r from line, or rejects r. It returns an error only if the whole file is invalid.
func (p *jsonLineParser) parseLine(line []byte, r *row) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(line, &object); err != nil {
		if p.header == nil && (line[0] == '[' || len(line) == 1) {
			return validation.New(validation.CodeImportNotJSONLines, nil)
		}
		r.rejectWithCode(wholeRow, validation.CodeRowNotJSONObject, validation.Args{"Cause": err})
		return nil
	}
	if err := p.updateHeader(slices.Sorted(maps.Keys(object))); err != nil {
		return validation.New(validation.CodeImportInvalidLine, validation.Args{"Line": r.number, "Cause": err})
	}
	for index, profile := range p.profiles {
		if profile != nil && profile.cellCount < maxProfiledCells {
			profile.observeCell(formatJSONCell(object[p.header[index]]), p.file.synonyms)
		}
	}
	for i := range p.layout.imported {
		b := &p.layout.imported[i]
		r.appendJSONCell(b, object[b.header])
	}
	if r.isEmpty() {
		r.rejectWithCode(wholeRow, validation.CodeRowWithoutIdentity, nil)
	}
	return nil
}

func (p *jsonLineParser) updateHeader(keys []string) error {
	if p.header != nil && slices.Equal(keys, p.header) {
		return nil
	}
	f := p.file
	if p.header == nil || slices.Contains(keys, rowKey.String()) {
		if detected := f.synonyms.detectFormat(keys, 0); detected.Name == exportFormat {
			f.format = detected
		}
	}
	// A mapping need not match a key of every line.
	mapped := map[int]string{}
	for _, mapping := range f.mappings {
		for _, index := range mapping.SelectColumns(keys) {
			mapped[index] = mapping.Field
		}
	}
	p.header = append([]string{}, keys...)
	p.layout = f.synonyms.buildLayout(keys, f.synonyms.getPlainFormat(), mapped)
	f.fields |= p.layout.fields
	p.profiles = make([]*columnProfile, len(keys))
	for index, key := range keys {
		// The limit bounds the memory for a file in which each line has new keys.
		if p.profilesByKey[key] == nil && len(f.profiles) < excelize.MaxColumns {
			p.profilesByKey[key] = newColumnProfile(keys, p.layout.bindings[index])
			f.profiles = append(f.profiles, p.profilesByKey[key])
		}
		p.profiles[index] = p.profilesByKey[key]
	}
	return p.layout.conflictErr
}

// formatJSONCell returns the content of a string, "" for null, and any other value as it is written.
func formatJSONCell(value json.RawMessage) (text string) {
	switch {
	case value[0] == '"' && !slices.Contains(value, '\\'):
		return string(value[1 : len(value)-1])
	case value[0] == '"' || value[0] == 'n':
		_ = json.Unmarshal(value, &text) // This cannot fail for a valid line. A null leaves text empty.
		return text
	}
	return string(value)
}

func (r *row) appendJSONCell(b *binding, value json.RawMessage) {
	const (
		jsonFields fieldSet = 1<<attributes | 1<<options | 1<<translations | 1<<imageAlts
		listFields fieldSet = 1<<tags | 1<<images | 1<<category | 1<<categoryList | 1<<otherCategories
	)
	f := b.field
	var list []string
	switch {
	case jsonFields.has(f) || value[0] != '[' && value[0] != '{':
		r.appendCell(b, formatJSONCell(value), value[0] != '"')
	case !listFields.has(f) || json.Unmarshal(value, &list) != nil:
		r.rejectWithCode(f, validation.CodeRowInvalidJSONType, nil)
	case f == tags || f == categoryList:
		r.appendCell(b, joinList(list), true)
	case f == category:
		r.appendCell(b, strings.Join(list, " > "), true)
	default:
		r.appendCell(b, strings.Join(list, "\n"), true)
	}
}
