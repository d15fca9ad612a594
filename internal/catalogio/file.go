package catalogio

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/validation"
)

// MaxRows is the row limit of a file. It bounds the memory that parsing uses.
const MaxRows = 2_000_000

// importFile is an upload whose rows are spooled to disk. It is read in two passes, because a later row can
// determine the decimal mark of a column or be the parent of a variation.
type importFile struct {
	request  Request
	mappings []spreadsheet.Mapping
	synonyms *synonyms
	now      time.Time
	isJSON   bool

	format *format
	// fields holds the fields that have a column.
	fields   fieldSet
	profiles []*columnProfile
	columns  []Column

	rows        *spool
	numbers     decimalMarkDetector
	nonProducts nonProductRows
	exports     exportAnalysis
	warnings    warningList

	// catalogID distinguishes the rows that this installation exported from those of another.
	catalogID uint32
	// storedIDs has the external ids of the catalogue in the second pass, if the format needs them.
	storedIDs hashIndex[bool]
	// imageFiles resolves relative links in the second pass, if Request.ImageBase is a directory.
	imageFiles *imagedir.Reader
}

// readFile performs the first pass over source. The caller must close the rows of the result.
func readFile(
	ctx context.Context, source io.ReaderAt, size int64, request Request, now time.Time,
) (*importFile, error) {
	mappings, err := request.parseMappings()
	if err != nil {
		return nil, err
	}
	words, err := loadSynonyms()
	if err != nil {
		return nil, err
	}
	rows, err := newSpool()
	if err != nil {
		return nil, err
	}
	f := &importFile{
		request: request, mappings: mappings, synonyms: words, now: now,
		format: words.getPlainFormat(), rows: rows, exports: newExportAnalysis(), storedIDs: newHashIndex[bool](),
	}
	marksByOption := map[string]numeral.Separator{"point": numeral.Point, "comma": numeral.Comma}
	f.numbers.requestedMark = marksByOption[request.Decimal]
	f.isJSON = isJSON(io.NewSectionReader(source, 0, size), request.Encoding)
	if f.isJSON {
		err = f.readJSON(ctx, source, size)
	} else {
		err = f.readTable(ctx, source, size)
	}
	if err == nil {
		err = f.exports.checkAlignment()
	}
	if err != nil {
		return nil, errors.Join(err, rows.close())
	}
	return f, nil
}

func isJSON(source io.Reader, encoding string) bool {
	text, err := spreadsheet.NewTextReader(source, encoding)
	if err != nil {
		return false
	}
	// Peek fails for a short or unreadable file. The reader that parses the file reports any real error.
	prefix, _ := bufio.NewReader(text).Peek(256)
	start := strings.Join(strings.Fields(string(prefix)), "")
	return strings.HasPrefix(start, `{"`) || strings.HasPrefix(start, `[{`)
}

func (f *importFile) spoolRow(ctx context.Context, r *row) error {
	if r.isEmpty() {
		return nil // The row has values only in columns that are not imported.
	}
	if f.rows.countRows() == MaxRows {
		return validation.New(validation.CodeImportTooManyRows, validation.Args{"Limit": MaxRows})
	}
	f.nonProducts.observeRow(r)
	f.analyzeExportedRow(r)
	f.numbers.observeRow(r)
	return errors.Join(ctx.Err(), f.rows.appendRow(r))
}

// emitProducts performs the second pass, and calls emit for each product and each rejected row.
// A row that validate rejects is excluded from duplicate detection.
func (f *importFile) emitProducts(validate func(*row), emit func(*row) error) error {
	f.addHeaderWarnings()
	duplicates := newDuplicateDetector(f.format.Name == exportFormat)
	defer f.nonProducts.addWarning(&f.warnings)
	return f.combineRows(func(r *row) error {
		if f.skipNonProductRow(r) {
			return nil
		}
		if r.cells[rowKey] == "" {
			r.dropField(rowKey)
			rejectRoundedCode(r, externalID)
			rejectRoundedCode(r, sku)
			f.normalizeRow(r)
		} else if err := f.normalizeExportedRow(r); err != nil {
			return err
		}
		validate(r)
		duplicates.checkRow(r)
		return emit(r)
	})
}

func (f *importFile) addHeaderWarnings() {
	var ignoredHeaders []string
	for _, column := range f.columns {
		if column.Field == "" && !column.Mapped {
			ignoredHeaders = append(ignoredHeaders, cmp.Or(column.Header, column.Selector))
		}
	}
	if len(ignoredHeaders) > 0 {
		args := validation.Args{"Columns": strings.Join(ignoredHeaders, ", ")}
		f.warnings.addFileWarning(validation.CodeWarningIgnoredColumns, args)
	}
	if f.rows.countRows() == 0 {
		f.warnings.addFileWarning(validation.CodeWarningNoRows, nil)
	}
	if f.format.Name == exportFormat && !hasRowKeys(f.columns) {
		f.warnings.addFileWarning(validation.CodeWarningNoRowKeys, nil)
	}
}
