package validation

// These codes are the errors of SMTP delivery.
const (
	CodeMailAddressRejected  Code = "mail_address_rejected"
	CodeMailCommandRejected  Code = "mail_command_rejected"
	CodeMailConnectionFailed Code = "mail_connection_failed"
	CodeMailServerBackoff    Code = "mail_server_backoff"
)
