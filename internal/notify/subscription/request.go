package subscription

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"aftersave/internal/search/text"
	"aftersave/internal/validation"
	"aftersave/product"
)

const (
	maxKeywordLength  = 255
	maxCategoryLength = 2100
)

// Request is the input from which a subscription is created.
type Request struct {
	Email      string   `json:"email,omitempty" doc:"Give this or webhook_url."`
	WebhookURL string   `json:"webhook_url,omitempty"`
	ProductID  *int64   `json:"product_id,omitempty" doc:"Give at most one of product_id, group_id, category and keyword. With none, the subscription is to everything."`
	GroupID    string   `json:"group_id,omitempty" doc:"Every variant of this group, including later ones."`
	Category   string   `json:"category,omitempty" doc:"A path. Its subcategories are included." example:"Clothing > Hoodies"`
	Keyword    string   `json:"keyword,omitempty" doc:"Every word must match as typed, as in a search with match=exact."`
	Events     []string `json:"events,omitempty" doc:"By default product.published, product.restocked and product.price_dropped. Webhooks may add product.updated and product.deleted."`
	Language   string   `json:"language,omitempty" doc:"Of this person's mail, such as en or ko."`
	Secret     string   `json:"secret,omitempty" doc:"A signing secret (whsec_…) to use for this URL in place of a generated one. A secret that it replaces also signs for 24 hours."`
	// Resubscribe is always false in the requests of an import.
	Resubscribe bool `json:"resubscribe,omitempty" doc:"The person unsubscribed earlier and has now asked for mail again."`
}

// parsedRequest is a normalized Request with the values that are derived from it.
type parsedRequest struct {
	Request
	addressKey  AddressKey
	topic       Topic
	eventSet    EventSet
	fieldErrors validation.Errors
	// reactivates is true for a single request, and false in an import, which must not enable a disabled address.
	reactivates bool
}

func (r *parsedRequest) getAddress() string { return cmp.Or(r.Email, r.WebhookURL) }

// parseTopic normalizes the group, category and keyword, and sets r.topic.
func (r *parsedRequest) parseTopic() {
	// A value of only white space counts as present. Otherwise it would subscribe to all products.
	hasCategory := r.Category != ""
	hasKeyword := r.Keyword != ""
	hasGroup := r.GroupID != ""
	r.GroupID = strings.TrimSpace(r.GroupID)
	r.Category = product.NormalizeCategoryPath(r.Category)
	r.Keyword = strings.Join(strings.Fields(r.Keyword), " ")
	topicCount := 0
	if r.ProductID != nil {
		topicCount++
		r.topic = Topic(*r.ProductID)
	}
	if hasGroup {
		topicCount++
		r.topic = HashGroup(r.GroupID)
		if r.GroupID == "" || !isValidText(r.GroupID, product.MaxLineLength) {
			r.fieldErrors.Add("group_id", validation.CodeSubscriptionGroupInvalid, nil)
		}
	}
	if hasCategory {
		topicCount++
		r.topic = hashCategory(r.Category)
		if r.Category == "" || !isValidText(r.Category, maxCategoryLength) {
			r.fieldErrors.Add("category", validation.CodeSubscriptionCategoryInvalid, nil)
		}
	}
	if hasKeyword {
		topicCount++
		r.topic = hashKeyword(r.Keyword)
		if !isValidText(r.Keyword, maxKeywordLength) || text.ParseQuery(r.Keyword).IsEmpty() {
			args := validation.Args{"Limit": maxKeywordLength}
			r.fieldErrors.Add("keyword", validation.CodeSubscriptionKeywordInvalid, args)
		}
	}
	if topicCount > 1 {
		r.fieldErrors.Add("product_id", validation.CodeSubscriptionTopicAmbiguous, nil)
	}
}

func isValidText(value string, maxLength int) bool {
	return utf8.ValidString(value) && utf8.RuneCountInString(value) <= maxLength
}

// parseEvents sets r.eventSet, which defaults to OfferEvents.
func (r *parsedRequest) parseEvents() {
	for _, name := range r.Events {
		event := ParseEvent(strings.TrimSpace(name))
		if event == 0 {
			args := validation.Args{"Known": strings.Join(ListEventNames(), ", ")}
			r.fieldErrors.Add("events", validation.CodeSubscriptionEventUnknown, args)
			return
		}
		r.eventSet |= event
	}
	if r.eventSet == 0 {
		r.eventSet = OfferEvents
	}
	if r.Email != "" && r.eventSet&^OfferEvents != 0 {
		r.fieldErrors.Add("events", validation.CodeSubscriptionEventWebhookOnly, nil)
	}
}

// parseLanguage normalizes r.Language to one of supported. Clients often forward the browser's language tag,
// so an unsupported tag such as ko-KR falls back to its primary subtag.
func (r *parsedRequest) parseLanguage(supported []string) {
	r.Language = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(r.Language), "_", "-"))
	if r.Language == "" || slices.Contains(supported, r.Language) {
		return
	}
	r.Language, _, _ = strings.Cut(r.Language, "-")
	if !slices.Contains(supported, r.Language) {
		args := validation.Args{"Languages": strings.Join(supported, ", ")}
		r.fieldErrors.Add("language", validation.CodeSubscriptionLanguageUnknown, args)
	}
}
