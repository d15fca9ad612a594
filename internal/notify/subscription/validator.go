package subscription

import (
	"context"
	"slices"
	"strings"

	"aftersave/internal/notify/webhook"
	"aftersave/internal/validation"
	"aftersave/product"
)

// ProductLoader loads the products with the given ids, and omits those that do not exist.
type ProductLoader interface {
	LoadWithoutText(ctx context.Context, ids []int64) ([]product.Product, error)
}

// Validator normalizes and validates requests.
type Validator struct {
	Products ProductLoader
	// CheckURL returns an error for a webhook URL to which this process must not connect.
	CheckURL func(webhookURL string) error
	// Languages lists the languages that have mail templates.
	Languages []string
	// SendsMail is false without --smtp. Requests with a mail address are then invalid.
	SendsMail bool
}

// parseRequests returns one parsedRequest for each of requests. The invalid ones have fieldErrors.
func (v Validator) parseRequests(ctx context.Context, requests []Request) ([]parsedRequest, error) {
	parsed := make([]parsedRequest, len(requests))
	var productIDs []int64
	for i, request := range requests {
		parsed[i] = v.parseRequest(request)
		if request.ProductID != nil {
			productIDs = append(productIDs, *request.ProductID)
		}
	}
	slices.Sort(productIDs)
	products, err := v.Products.LoadWithoutText(ctx, slices.Compact(productIDs))
	if err != nil {
		return nil, err
	}
	for i, request := range parsed {
		if len(request.fieldErrors) > 0 || request.ProductID == nil {
			continue
		}
		exists := slices.ContainsFunc(products, func(p product.Product) bool { return p.ID == *request.ProductID })
		if !exists {
			parsed[i].fieldErrors.Add("product_id", validation.CodeSubscriptionProductUnknown, nil)
		}
	}
	return parsed, nil
}

func (v Validator) parseRequest(request Request) parsedRequest {
	parsed := parsedRequest{Request: request}
	parsed.Email = strings.TrimSpace(request.Email)
	parsed.WebhookURL = strings.TrimSpace(request.WebhookURL)
	parsed.Secret = strings.TrimSpace(request.Secret)
	switch {
	case (parsed.Email == "") == (parsed.WebhookURL == ""):
		parsed.fieldErrors.Add("email", validation.CodeSubscriptionAddressAmbiguous, nil)
	case parsed.Email != "":
		v.parseEmail(&parsed)
	default:
		v.parseWebhookURL(&parsed)
	}
	parsed.parseLanguage(v.Languages)
	parsed.parseTopic()
	parsed.parseEvents()
	return parsed
}

func (v Validator) parseEmail(request *parsedRequest) {
	email, err := normalizeEmail(request.Email)
	if err != nil {
		request.fieldErrors.AddCause("email", err)
	} else if !v.SendsMail {
		request.fieldErrors.Add("email", validation.CodeSubscriptionNeedsSMTP, nil)
	}
	request.Email = email
	request.addressKey = hashEmail(email)
	if request.Secret != "" {
		request.fieldErrors.Add("secret", validation.CodeSecretWebhookOnly, nil)
	}
}

func (v Validator) parseWebhookURL(request *parsedRequest) {
	webhookURL, err := normalizeWebhookURL(request.WebhookURL)
	if err == nil {
		err = v.CheckURL(webhookURL)
	}
	if err != nil {
		request.fieldErrors.AddCause("webhook_url", err)
	}
	request.WebhookURL = webhookURL
	request.addressKey = hashAddress(webhookURL)
	if request.Secret != "" && !webhook.IsValidSecret(request.Secret) {
		request.fieldErrors.Add("secret", validation.CodeSecretMalformed, nil)
	}
}
