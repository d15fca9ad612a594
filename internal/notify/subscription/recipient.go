package subscription

import "aftersave/internal/database"

// Status determines whether a recipient receives notifications. All of its subscriptions share the status.
type Status string

// A recipient is disabled after a permanent mail bounce or a 410 response.
const (
	StatusActive       Status = "active"
	StatusUnsubscribed Status = "unsubscribed"
	StatusDisabled     Status = "disabled"
)

// Recipient is a mail address or a webhook endpoint. All of its subscriptions share one delivery job.
type Recipient struct {
	ID      int64      `db:"id"`
	Key     AddressKey `db:"address_key"`
	Address string     `db:"address"`
	// Secret signs webhooks. It is empty for a mail address.
	Secret         string         `db:"secret"`
	RetiredSecrets retiredSecrets `db:"retired_secrets"`
	Language       string         `db:"language"`
	// Status is empty if the recipient was deleted with its last subscription.
	Status Status `db:"status"`
	// MailedAt is the time at which the last mail was sent.
	MailedAt database.Time `db:"mailed_at"`
	// NotBefore is the earliest time of the next webhook request.
	NotBefore database.Time `db:"not_before"`
}

// IsWebhook reports whether the recipient is a webhook endpoint instead of a mail address.
func (r Recipient) IsWebhook() bool { return r.Secret != "" }
