// Package subscription stores recipients, their subscriptions, and the topics that they subscribe to.
//
// Store holds all queries on those tables. Registry validates requests, and creates and deletes subscriptions.
package subscription

import (
	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// ErrNotFound reports an unknown subscription or delivery.
var ErrNotFound = validation.New(validation.CodeSubscriptionNotFound, nil)

// Subscription links one recipient to one topic. Fields that do not apply are empty.
type Subscription struct {
	ID         int64         `json:"id"`
	Email      string        `json:"email,omitempty"`
	WebhookURL string        `json:"webhook_url,omitempty"`
	ProductID  int64         `json:"product_id,omitempty"`
	GroupID    string        `json:"group_id,omitempty"`
	Category   string        `json:"category,omitempty"`
	Keyword    string        `json:"keyword,omitempty"`
	Events     []string      `json:"events" nullable:"false"`
	Language   string        `json:"language,omitempty"`
	Status     Status        `json:"status" enum:"active,unsubscribed,disabled"`
	Reason     string        `json:"reason,omitempty" doc:"Why it is disabled."`
	Secret     string        `json:"secret,omitempty" doc:"Signs the webhooks to this URL. It is shown only when a subscription is created or the secret is rotated."`
	CreatedAt  database.Time `json:"created_at" format:"date-time"`

	key uniqueKey
}

// uniqueKey identifies a subscription: a recipient has at most one for each topic.
type uniqueKey struct {
	recipientID int64
	topic       Topic
}

// GetRecipientID returns the id of the subscription's recipient, which is also the key of its delivery job.
func (s Subscription) GetRecipientID() int64 { return s.key.recipientID }

// IsWebhook reports whether the recipient is a webhook endpoint instead of a mail address.
func (s Subscription) IsWebhook() bool { return s.WebhookURL != "" }

// Filter selects a page of subscriptions, in descending order of id.
type Filter struct {
	// Address is a complete mail address or webhook URL. An empty Address matches all recipients.
	Address   string
	ProductID int64
	GroupID   string
	// Before is the id of the last subscription of the previous page, or 0 for the first page.
	Before int64
	Limit  int
}
