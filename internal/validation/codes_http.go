package validation

// These codes describe HTTP requests, whatever their route.
const (
	// CodeValidationFailed is the code of a problem document whose entries have the code of each invalid field.
	CodeValidationFailed Code = "validation_failed"

	CodeTokenRequired          Code = "token_required"
	CodeCrossOriginRequest     Code = "cross_origin_request"
	CodeRouteNotFound          Code = "route_not_found"
	CodePageNotFound           Code = "page_not_found"
	CodeMethodNotAllowed       Code = "method_not_allowed"
	CodeNotAcceptable          Code = "not_acceptable"
	CodeBodyUnreadable         Code = "body_unreadable"
	CodeBodyTimeout            Code = "body_timeout"
	CodeBodyTooLarge           Code = "body_too_large"
	CodeContentTypeUnsupported Code = "content_type_unsupported"
	CodeMultipartRequired      Code = "multipart_required"
	CodeSingleFileRequired     Code = "single_file_required"

	CodeExportFormatInvalid       Code = "export_format_invalid"
	CodeExportBaseURLInvalid      Code = "export_base_url_invalid"
	CodeExportLinkLifetimeInvalid Code = "export_link_lifetime_invalid"

	CodeInternalError       Code = "internal_error"
	CodeServerOverloaded    Code = "server_overloaded"
	CodeDatabaseUnavailable Code = "database_unavailable"
	CodeDatabaseNotWritable Code = "database_not_writable"
	CodeStorageUnreachable  Code = "storage_unreachable"
)
