package validation

// These codes are returned for the paths of image files.
const (
	CodeImageDirectoryNotSet     Code = "image_directory_not_set"
	CodeImageDirectoryUnreadable Code = "image_directory_unreadable"
	CodeImagePathNotFound        Code = "image_path_not_found"
	CodeImagePathOutside         Code = "image_path_outside"
	CodeImagePathUnreadable      Code = "image_path_unreadable"
	CodeImagePathNotDirectory    Code = "image_path_not_directory"
	CodeImagePathNotFile         Code = "image_path_not_file"
)

// These codes describe the source view as a whole.
const (
	CodeSourceNotConfigured  Code = "source_not_configured"
	CodeSourceViewMissing    Code = "source_view_missing"
	CodeSourceViewUnreadable Code = "source_view_unreadable"
	CodeSourceViewDenied     Code = "source_view_denied"
	CodeSourceColumnMissing  Code = "source_column_missing"
	CodeSourceKeyType        Code = "source_key_type"
	CodeSourceDeletesHeld    Code = "source_deletes_held"
)

// These codes reject one row of the source view or of the outbox.
const (
	CodeSourceKeyDuplicate       Code = "source_key_duplicate"
	CodeSourceKeyPadded          Code = "source_key_padded"
	CodeSourceRowUnreadable      Code = "source_row_unreadable"
	CodeSourceJSONTruncated      Code = "source_json_truncated"
	CodeSourceJSONMalformed      Code = "source_json_malformed"
	CodeSourceImageList          Code = "source_image_list"
	CodeOutboxKindMissing        Code = "outbox_kind_missing"
	CodeOutboxGroupColumnMissing Code = "outbox_group_column_missing"
	CodeOutboxPipelineMissing    Code = "outbox_pipeline_missing"
)

// These codes reject a write to what belongs to the shop.
const (
	CodeSourceFieldOwned   Code = "source_field_owned"
	CodeSourceProductOwned Code = "source_product_owned"
)

// These codes are the findings of `aftersave source validate`.
const (
	CodeSourceColumnUnknown      Code = "source_column_unknown"
	CodeSourceColumnMisspelled   Code = "source_column_misspelled"
	CodeSourceColumnMistyped     Code = "source_column_mistyped"
	CodeSourceViewEmpty          Code = "source_view_empty"
	CodeSourceKeysNull           Code = "source_keys_null"
	CodeSourceAggregateTruncated Code = "source_aggregate_truncated"
	CodeSourceLookupScans        Code = "source_lookup_scans"
	CodeOutboxPrivilegeMissing   Code = "outbox_privilege_missing"
)
