package validation

// These codes are returned by the list, search, synonym and view report endpoints.
const (
	CodeInvalidSearchCursor  Code = "invalid_search_cursor"
	CodeOffsetWithCursor     Code = "offset_with_cursor"
	CodeUnknownParameter     Code = "unknown_parameter"
	CodeUnknownListName      Code = "unknown_list_name"
	CodeInvalidOptionFilter  Code = "invalid_option_filter"
	CodeTooManyOptionFilters Code = "too_many_option_filters"
	CodeSearchIndexLoading   Code = "search_index_loading"
	CodeInvalidSynonymSet    Code = "invalid_synonym_set"
	CodeInvalidSynonym       Code = "invalid_synonym"
	CodeInvalidViewTarget    Code = "invalid_view_target"
)
