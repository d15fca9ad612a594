package validation

// These codes reject a request to start, read or confirm an import.
const (
	CodeImportNotFound             Code = "import_not_found"
	CodeImportNotConfirmable       Code = "import_not_confirmable"
	CodeImportFileTooLarge         Code = "import_file_too_large"
	CodeImportUnknownOption        Code = "import_unknown_option"
	CodeImportInvalidBoolean       Code = "import_invalid_boolean"
	CodeImportInvalidDecimalOption Code = "import_invalid_decimal_option"
	CodeImportInvalidImageBase     Code = "import_invalid_image_base"
)

// These codes fail a whole import.
const (
	CodeImportNoHeader          Code = "import_no_header"
	CodeImportNoIdentityColumn  Code = "import_no_identity_column"
	CodeImportAmbiguousColumns  Code = "import_ambiguous_columns"
	CodeImportTooManyRows       Code = "import_too_many_rows"
	CodeImportExpandedTooLarge  Code = "import_expanded_too_large"
	CodeImportNotJSONLines      Code = "import_not_json_lines"
	CodeImportInvalidLine       Code = "import_invalid_line"
	CodeImportLineTooLong       Code = "import_line_too_long"
	CodeImportMisalignedRowKeys Code = "import_misaligned_row_keys"
	CodeImportJobFailed         Code = "import_job_failed"
)

// These codes reject one row or one cell.
const (
	CodeRowNotJSONObject          Code = "row_not_json_object"
	CodeRowWithoutIdentity        Code = "row_without_identity"
	CodeRowInvalidJSONType        Code = "row_invalid_json_type"
	CodeRowNameRequired           Code = "row_name_required"
	CodeRowWrongDecimalMark       Code = "row_wrong_decimal_mark"
	CodeRowMixedDecimalMarks      Code = "row_mixed_decimal_marks"
	CodeRowAmbiguousNumber        Code = "row_ambiguous_number"
	CodeRowInvalidFlag            Code = "row_invalid_flag"
	CodeRowAmbiguousDate          Code = "row_ambiguous_date"
	CodeRowRoundedKey             Code = "row_rounded_key"
	CodeRowDuplicateID            Code = "row_duplicate_id"
	CodeRowDuplicateSKU           Code = "row_duplicate_sku"
	CodeRowCopiedID               Code = "row_copied_id"
	CodeRowCopied                 Code = "row_copied"
	CodeRowParentMissing          Code = "row_parent_missing"
	CodeRowKeyCorrupt             Code = "row_key_corrupt"
	CodeRowCellTruncated          Code = "row_cell_truncated"
	CodeRowAmbiguousMatch         Code = "row_ambiguous_match"
	CodeRowProductDeleted         Code = "row_product_deleted"
	CodeRowExportedProductDeleted Code = "row_exported_product_deleted"
	CodeRowCreatedAfterPreview    Code = "row_created_after_preview"
	CodeRowCellConflict           Code = "row_cell_conflict"
	CodeRowImagesConflict         Code = "row_images_conflict"
)

// These codes are the warnings of an import. The first two append row numbers to the warning in Cause.
const (
	CodeWarningInOneRow          Code = "warning_in_one_row"
	CodeWarningInSeveralRows     Code = "warning_in_several_rows"
	CodeWarningOtherSheets       Code = "warning_other_sheets"
	CodeWarningIgnoredColumns    Code = "warning_ignored_columns"
	CodeWarningNoRows            Code = "warning_no_rows"
	CodeWarningNoRowKeys         Code = "warning_no_row_keys"
	CodeWarningShortRow          Code = "warning_short_row"
	CodeWarningReformattedCell   Code = "warning_reformatted_cell"
	CodeWarningEmptiedCell       Code = "warning_emptied_cell"
	CodeWarningRelativeImagePath Code = "warning_relative_image_path"
	CodeWarningTooManyImages     Code = "warning_too_many_images"
	CodeWarningNoVariations      Code = "warning_no_variations"
	CodeWarningCafe24Category    Code = "warning_cafe24_category"
	CodeWarningCafe24Options     Code = "warning_cafe24_options"
)

// These codes are about the mapping of columns, and about cancelling and undoing an import.
const (
	CodeImportUnresolvedColumns     Code = "import_unresolved_columns"
	CodeImportInvalidImageDirectory Code = "import_invalid_image_directory"
	CodeImportFileExpired           Code = "import_file_expired"
	CodeImportNotCancellable        Code = "import_not_cancellable"
	CodeImportNotUndoable           Code = "import_not_undoable"
	CodeUndoIncomplete              Code = "undo_incomplete"
	CodeUndoFieldsKept              Code = "undo_fields_kept"
	CodeRowErrorValue               Code = "row_error_value"
)

// These codes are warnings about cells that were not imported as they are written.
const (
	CodeWarningNonProductRows        Code = "warning_non_product_rows"
	CodeWarningKeptSoldOut           Code = "warning_kept_sold_out"
	CodeWarningSKUList               Code = "warning_sku_list"
	CodeWarningOptionText            Code = "warning_option_text"
	CodeWarningUnclearCreatedAt      Code = "warning_unclear_created_at"
	CodeWarningPriceText             Code = "warning_price_text"
	CodeWarningSaleAboveRegular      Code = "warning_sale_above_regular"
	CodeWarningFutureSale            Code = "warning_future_sale"
	CodeWarningVariationWithoutPrice Code = "warning_variation_without_price"
	CodeWarningParentStock           Code = "warning_parent_stock"
	CodeWarningUnreadableImageFile   Code = "warning_unreadable_image_file"
	CodeWarningStoredParent          Code = "warning_stored_parent"
)
