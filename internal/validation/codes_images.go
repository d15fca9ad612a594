package validation

// These codes are returned by the image storage and the routes that serve it.
const (
	CodeImageFileEmpty          Code = "image_file_empty"
	CodeImageFileTooLarge       Code = "image_file_too_large"
	CodeImageFileIncomplete     Code = "image_file_incomplete"
	CodeImageFileNotFound       Code = "image_file_not_found"
	CodeImageStorageUnavailable Code = "image_storage_unavailable"
	CodeImageSignatureInvalid   Code = "image_signature_invalid"
)

// The messages of these codes are stored as the error of an image.
const (
	CodeDownloadFailed           Code = "download_failed"
	CodeDownloadIdleTimeout      Code = "download_idle_timeout"
	CodeDownloadDeadlineExceeded Code = "download_deadline_exceeded"
	CodeDownloadHTTPStatus       Code = "download_http_status"
	CodeImageOriginalMissing     Code = "image_original_missing"
	CodeImageCrashedWorker       Code = "image_crashed_worker"
)

// These codes are returned for image URLs and webhook URLs.
const (
	CodeInvalidHTTPURL          Code = "invalid_http_url"
	CodeAddressNotAllowed       Code = "address_not_allowed"
	CodeInvalidRedirect         Code = "invalid_redirect"
	CodeInvalidRedirectLocation Code = "invalid_redirect_location"
	CodeTooManyRedirects        Code = "too_many_redirects"
)

// CodeInvalidCheckCursor is returned by the consistency check.
const CodeInvalidCheckCursor Code = "invalid_check_cursor"
