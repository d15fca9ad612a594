package spreadsheet

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/validation"
)

// workbook parses xlsx directly, because excelize's row iterator does not distinguish numbers from numeric
// text, and allocates a slice for every shared string.
type workbook struct {
	archive       *zip.Reader
	budget        *readBudget
	sheets        []sheetEntry
	sharedStrings sharedStrings
	formats       []numberFormat // The index is the style number.
	date1904      bool
	// usesStoredNumbers is set by Reader.UseStoredNumbers.
	usesStoredNumbers bool
}

type sheetEntry struct {
	Name  string
	State string
	part  string
}

func openWorkbook(file io.ReaderAt, size int64, options Options) (*Reader, error) {
	archive, err := openArchive(file, size)
	if err != nil {
		return nil, wrapWorkbookError(err)
	}
	book := &workbook{archive: archive, budget: newReadBudget(size)}
	reader, err := book.selectSheet(options)
	if err != nil {
		return nil, errors.Join(err, book.sharedStrings.close())
	}
	return reader, nil
}

// wrapWorkbookError converts err to a validation error, unless it is a failure of the local file system.
func wrapWorkbookError(err error) error {
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return err
	}
	if _, exceedsLimit := errors.AsType[limitError](err); exceedsLimit {
		return validation.New(validation.CodeWorkbookLimitExceeded, validation.Args{"Cause": err})
	}
	return validation.New(validation.CodeCorruptWorkbook, validation.Args{"Cause": err})
}

func (w *workbook) selectSheet(options Options) (*Reader, error) {
	if err := w.loadMetadata(); err != nil {
		return nil, wrapWorkbookError(err)
	}
	var (
		best                         headerCandidate
		selected                     sheetEntry
		sheetNames, sheetsWithHeader []string
	)
	for _, sheet := range w.sheets {
		sheetNames = append(sheetNames, sheet.Name)
		hidden := sheet.State != "" && sheet.State != "visible"
		if options.Sheet != sheet.Name && (options.Sheet != "" || hidden) {
			continue
		}
		rows, err := w.openSheet(sheet)
		if err != nil {
			return nil, err
		}
		found, err := findHeader(rows, options.IsColumnName)
		if err != nil {
			return nil, err
		}
		if found.knownColumnCount > 0 {
			sheetsWithHeader = append(sheetsWithHeader, sheet.Name)
		}
		if found.knownColumnCount > best.knownColumnCount {
			best = found
			selected = sheet
		}
	}
	if options.Sheet != "" && !slices.Contains(sheetNames, options.Sheet) {
		args := validation.Args{"Sheet": strconv.Quote(options.Sheet), "Sheets": strings.Join(sheetNames, ", ")}
		return nil, validation.New(validation.CodeSheetNotFound, args)
	}
	if best.knownColumnCount == 0 {
		return nil, ErrNoHeader
	}
	rows, err := w.openSheet(selected)
	if err != nil {
		return nil, err
	}
	rows.merged, err = w.readMergedCells(selected, best.rowNumber)
	if err != nil {
		return nil, wrapWorkbookError(err)
	}
	reader, err := newReader(rows, XLSX, best)
	if err != nil {
		return nil, err
	}
	reader.OtherSheets = slices.DeleteFunc(sheetsWithHeader, func(name string) bool { return name == selected.Name })
	return reader, nil
}

// loadMetadata reads the sheet list, the number formats and the shared strings.
func (w *workbook) loadMetadata() error {
	packageParts, err := w.readRelationships("")
	if err != nil {
		return err
	}
	workbookName := packageParts["officeDocument"]
	if workbookName == "" {
		return errors.New("it names no main part")
	}
	parts, err := w.readRelationships(workbookName)
	if err != nil {
		return err
	}
	if err := w.readSheetList(workbookName, parts); err != nil {
		return err
	}
	if w.findPart(parts["styles"]) != nil {
		tokens, err := w.openPart(parts["styles"], maxLoadedPartBytes)
		if err != nil {
			return err
		}
		w.formats, err = readNumberFormats(tokens)
		if err != nil {
			return err
		}
	}
	if w.findPart(parts["sharedStrings"]) == nil {
		return nil
	}
	tokens, err := w.openPart(parts["sharedStrings"], maxStreamedPartBytes)
	if err != nil {
		return err
	}
	return w.sharedStrings.loadTable(tokens)
}

// readRelationships returns the names of the parts that the part source refers to, both by relationship id and by
// kind. An empty source is the package itself.
func (w *workbook) readRelationships(source string) (map[string]string, error) {
	directory, filename := path.Split(source)
	tokens, err := w.openPart(directory+"_rels/"+filename+".rels", maxLoadedPartBytes)
	if err != nil {
		return nil, err
	}
	parts := map[string]string{}
	err = tokens.visitElements(func(elementPath string, element xml.StartElement) error {
		if elementPath != "Relationship" {
			return nil
		}
		if len(parts) > maxRelationships {
			return newLimitError("it has more than %d relationships", maxRelationships)
		}
		part, isAbsolute := strings.CutPrefix(getAttribute(element, "Target"), "/")
		if !isAbsolute {
			part = path.Join(directory, part)
		}
		parts[getAttribute(element, "Id")] = part
		parts[path.Base(getAttribute(element, "Type"))] = part
		return nil
	})
	return parts, err
}

func (w *workbook) readSheetList(workbookName string, parts map[string]string) error {
	tokens, err := w.openPart(workbookName, maxLoadedPartBytes)
	if err != nil {
		return err
	}
	return tokens.visitElements(func(elementPath string, element xml.StartElement) error {
		switch elementPath {
		case "workbookPr":
			w.date1904, _ = strconv.ParseBool(getAttribute(element, "date1904")) // The attribute is optional.
		case "sheets/sheet":
			if len(w.sheets) == maxSheets {
				return newLimitError("it has more than %d sheets", maxSheets)
			}
			w.sheets = append(w.sheets, sheetEntry{
				Name:  getAttribute(element, "name"),
				State: getAttribute(element, "state"),
				part:  parts[getAttribute(element, "id")],
			})
		}
		return nil
	})
}

func (w *workbook) findPart(name string) *zip.File {
	for _, part := range w.archive.File {
		if strings.EqualFold(strings.ReplaceAll(part.Name, `\`, "/"), name) {
			return part
		}
	}
	return nil
}

func (w *workbook) openPart(name string, maxBytes uint64) (*tokenizer, error) {
	content, err := w.openContent(name, maxBytes)
	if err != nil {
		return nil, err
	}
	return newTokenizer(content, w.budget), nil
}

// openContent relies on archive/zip, which returns an error if a part exceeds its declared size, to enforce maxBytes.
func (w *workbook) openContent(name string, maxBytes uint64) (io.ReadCloser, error) {
	part := w.findPart(name)
	if part == nil {
		return nil, fmt.Errorf("it has no %s", name)
	}
	if part.UncompressedSize64 > maxBytes {
		return nil, newLimitError("%s unpacks to more than %d MB", name, maxBytes>>20)
	}
	if int64(part.UncompressedSize64) > w.budget.uncompressedBytes {
		return nil, errCompressionRatio
	}
	return part.Open()
}
