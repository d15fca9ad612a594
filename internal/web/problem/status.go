package problem

import (
	"net/http"

	"aftersave/internal/validation"
)

// GetStatus returns the HTTP status of an error with code. A code that is not listed means invalid input: 422.
func GetStatus(code validation.Code) int {
	switch code {
	case validation.CodeBodyUnreadable, validation.CodeImageFileIncomplete,
		validation.CodeMalformedJSON, validation.CodeJSONNotUTF8, validation.CodeJSONNotObject:
		return http.StatusBadRequest
	case validation.CodeTokenRequired:
		return http.StatusUnauthorized
	case validation.CodeCrossOriginRequest, validation.CodeImageSignatureInvalid, validation.CodeScopeMissing:
		return http.StatusForbidden
	case validation.CodeRouteNotFound, validation.CodePageNotFound, validation.CodeJobNotFound,
		validation.CodeAPIKeyNotFound,
		validation.CodeProductNotFound, validation.CodeProductImageNotFound, validation.CodeImageFileNotFound,
		validation.CodeImportNotFound, validation.CodeSubscriptionNotFound, validation.CodeUnsubscribeTokenInvalid,
		validation.CodeSourceNotConfigured, validation.CodeSourceViewMissing:
		return http.StatusNotFound
	case validation.CodeMethodNotAllowed:
		return http.StatusMethodNotAllowed
	case validation.CodeNotAcceptable:
		return http.StatusNotAcceptable
	case validation.CodeBodyTimeout:
		return http.StatusRequestTimeout
	case validation.CodeExternalIDConflict, validation.CodeIdempotentProductDeleted,
		validation.CodeImportNotCancellable, validation.CodeImportNotUndoable, validation.CodeImportFileExpired,
		validation.CodeImportNotConfirmable, validation.CodeRecipientOptedOut, validation.CodeDeliveryAlreadyMailed,
		validation.CodeSourceFieldOwned, validation.CodeSourceProductOwned:
		return http.StatusConflict
	case validation.CodeVersionConflict, validation.CodeProductExists:
		return http.StatusPreconditionFailed
	case validation.CodeBodyTooLarge, validation.CodeProductFormTooLarge, validation.CodeImportFileTooLarge,
		validation.CodeImageFileTooLarge, validation.CodeImageTooLarge:
		return http.StatusRequestEntityTooLarge
	case validation.CodeContentTypeUnsupported, validation.CodeMultipartRequired,
		validation.CodeUnsupportedProductContentType, validation.CodeUnsupportedImage,
		validation.CodeUnsupportedImageVariant:
		return http.StatusUnsupportedMediaType
	case validation.CodeInternalError:
		return http.StatusInternalServerError
	case validation.CodeServerOverloaded, validation.CodeDatabaseUnavailable, validation.CodeDatabaseNotWritable,
		validation.CodeStorageUnreachable, validation.CodeImageStorageUnavailable, validation.CodeSearchIndexLoading,
		validation.CodeSearchEngineUnavailable:
		return http.StatusServiceUnavailable
	default:
		return http.StatusUnprocessableEntity
	}
}
