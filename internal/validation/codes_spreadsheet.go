package validation

// These codes are the errors of reading and writing spreadsheet files, and of parsing the numbers in them.
const (
	CodeNoHeaderRow             Code = "no_header_row"
	CodeLegacyWorkbook          Code = "legacy_workbook"
	CodeUnknownEncoding         Code = "unknown_encoding"
	CodeEncodingMismatch        Code = "encoding_mismatch"
	CodeEncodingRequired        Code = "encoding_required"
	CodeUndeclaredUTF16         Code = "undeclared_utf16"
	CodeDelimitedRowTooLong     Code = "delimited_row_too_long"
	CodeUnclosedQuote           Code = "unclosed_quote"
	CodeMalformedQuote          Code = "malformed_quote"
	CodeExtraCells              Code = "extra_cells"
	CodeSingleCellRow           Code = "single_cell_row"
	CodeWorkbookLimitExceeded   Code = "workbook_limit_exceeded"
	CodeCorruptWorkbook         Code = "corrupt_workbook"
	CodeSheetNotFound           Code = "sheet_not_found"
	CodeWorkbookUnrepresentable Code = "workbook_unrepresentable"
	CodeNumeralSyntax           Code = "numeral_syntax"
	CodeInvalidNumeral          Code = "invalid_numeral"
	CodeAmbiguousNumeral        Code = "ambiguous_numeral"
)
