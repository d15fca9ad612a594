package validation

// These codes say why a product cannot be read or saved.
const (
	CodeProductNotFound          Code = "product_not_found"
	CodeProductImageNotFound     Code = "product_image_not_found"
	CodeVersionConflict          Code = "version_conflict"
	CodeProductExists            Code = "product_exists"
	CodeExternalIDConflict       Code = "external_id_conflict"
	CodeIdempotencyKeyReused     Code = "idempotency_key_reused"
	CodeIdempotentProductDeleted Code = "idempotent_product_deleted"
)

// These codes are about the encoding of a product in a request body.
const (
	CodeMalformedJSON                 Code = "malformed_json"
	CodeJSONNotUTF8                   Code = "json_not_utf8"
	CodeJSONNotObject                 Code = "json_not_object"
	CodeUnsupportedProductContentType Code = "unsupported_product_content_type"
	CodeProductFormTooLarge           Code = "product_form_too_large"
	CodeNotURLEncoded                 Code = "not_url_encoded"
	CodeConflictingFormValues         Code = "conflicting_form_values"
	CodeUnexpectedFilePart            Code = "unexpected_file_part"
	CodeUploadFailed                  Code = "upload_failed"
	CodeScalarRequired                Code = "scalar_required"
	CodeStringListRequired            Code = "string_list_required"
	CodeUnknownProductField           Code = "unknown_product_field"
)

// These codes are about the value of one field of a product, or one parameter of its routes.
const (
	CodeProductTextTooLong     Code = "product_text_too_long"
	CodeNULCharacter           Code = "nul_character"
	CodeExternalIDInUse        Code = "external_id_in_use"
	CodeExternalIDMismatch     Code = "external_id_mismatch"
	CodeSKUNotUnique           Code = "sku_not_unique"
	CodeInvalidProductStatus   Code = "invalid_product_status"
	CodeCategoryTooDeep        Code = "category_too_deep"
	CodeAttributesTooDeep      Code = "attributes_too_deep"
	CodeAttributesNotJSON      Code = "attributes_not_json"
	CodeAttributesNotObject    Code = "attributes_not_object"
	CodeAmbiguousAttributePath Code = "ambiguous_attribute_path"
	CodeInvalidPrice           Code = "invalid_price"
	CodeNegativePrice          Code = "negative_price"
	CodePriceTextTooLong       Code = "price_text_too_long"
	CodePriceTooLarge          Code = "price_too_large"
	CodePriceTooPrecise        Code = "price_too_precise"
	CodeInvalidStock           Code = "invalid_stock"
	CodeTooManyProductImages   Code = "too_many_product_images"
	CodeImageURLTooLong        Code = "image_url_too_long"
	CodeImagesNotFiles         Code = "images_not_files"
	CodeImagesRequired         Code = "images_required"
	CodeInvalidNotifyParameter Code = "invalid_notify_parameter"
	CodeInvalidProductCursor   Code = "invalid_product_cursor"
)

// These codes are about sales, categories, options, translations and the order of images.
const (
	CodeBooleanRequired       Code = "boolean_required"
	CodeInvalidTime           Code = "invalid_time"
	CodeRegularPriceRequired  Code = "regular_price_required"
	CodeCategoryNotListed     Code = "category_not_listed"
	CodeStringMembersRequired Code = "string_members_required"
	CodeOptionNameRequired    Code = "option_name_required"
	CodeDuplicateMember       Code = "duplicate_member"
	CodeInvalidTranslation    Code = "invalid_translation"
	CodeInvalidLanguageTag    Code = "invalid_language_tag"
	CodeInvalidImageEdit      Code = "invalid_image_edit"
	CodeUnknownImageID        Code = "unknown_image_id"
)

// This code says why a save cannot be undone.
const (
	CodeChangeRecordExpired Code = "change_record_expired"
)
