package validation

// These codes are the errors of importing and exporting subscriptions.
const (
	CodeSubscriptionHeaderMissing      Code = "subscription_header_missing"
	CodeSubscriptionSheetsUnread       Code = "subscription_sheets_unread"
	CodeSubscriptionColumnInvalid      Code = "subscription_column_invalid"
	CodeSubscriptionColumnsInvalid     Code = "subscription_columns_invalid"
	CodeSubscriptionColumnUnknown      Code = "subscription_column_unknown"
	CodeSubscriptionColumnDuplicate    Code = "subscription_column_duplicate"
	CodeSubscriptionIDColumnAmbiguous  Code = "subscription_id_column_ambiguous"
	CodeSubscriptionCellWithoutHeader  Code = "subscription_cell_without_header"
	CodeSubscriptionPossibleOptOut     Code = "subscription_possible_opt_out"
	CodeSubscriptionPossibleProduct    Code = "subscription_possible_product"
	CodeSubscriptionStatusCellInvalid  Code = "subscription_status_cell_invalid"
	CodeSubscriptionConsentCellInvalid Code = "subscription_consent_cell_invalid"
	CodeSubscriptionFlagCellInvalid    Code = "subscription_flag_cell_invalid"
	CodeSubscriptionProductAmbiguous   Code = "subscription_product_ambiguous"
	CodeSubscriptionProductMissing     Code = "subscription_product_missing"
	CodeColumnMappingSyntax            Code = "column_mapping_syntax"
	CodeMappedColumnNotFound           Code = "mapped_column_not_found"
	CodeColumnMappedTwice              Code = "column_mapped_twice"
	CodeSubscriptionOptionUnknown      Code = "subscription_option_unknown"
	CodeSubscriptionOptionNotBoolean   Code = "subscription_option_not_boolean"
	CodeSubscriptionFormatUnknown      Code = "subscription_format_unknown"
)
