package validation

// These codes describe API keys and their scopes.
const (
	CodeAPIKeyNotFound    Code = "api_key_not_found"
	CodeAPIKeyNameInvalid Code = "api_key_name_invalid"
	CodeScopeUnknown      Code = "scope_unknown"
	CodeScopeMissing      Code = "scope_missing"
)
