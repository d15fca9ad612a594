package admin

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

type subscriptionForm struct {
	// Values holds the submitted or default value of each field.
	Values    url.Values
	SendsMail bool
}

func (subscriptionForm) ListEvents() []string { return subscription.ListEventNames() }

func (subscriptionForm) IsWebhookOnly(event string) bool {
	return !subscription.ParseEvent(event).Intersects(subscription.OfferEvents)
}

func (f subscriptionForm) IsSelected(event string) bool {
	return slices.Contains(f.Values["events"], event)
}

func (s *Site) showSubscriptionForm(page *pageContext) error {
	data := subscriptionForm{
		Values:    url.Values{"events": subscription.OfferEvents.ListNames(), "channel": {"webhook_url"}},
		SendsMail: s.services.Notifier.SendsMail(),
	}
	if data.SendsMail {
		data.Values.Set("channel", "email")
	}
	return page.renderTemplate(http.StatusOK, "subscribe", data)
}

func (s *Site) createSubscription(page *pageContext) error {
	values := page.parseForm()
	var result subscription.Result
	request, err := parseSubscriptionForm(values)
	if err == nil {
		result, err = s.services.Notifier.Registry.Subscribe(page.ctx, request)
	}
	if err != nil {
		status := page.showError(err, values.Get("channel"), values.Get("topic"), "events")
		data := subscriptionForm{Values: values, SendsMail: s.services.Notifier.SendsMail()}
		return page.renderTemplate(status, "subscribe", data)
	}
	if result.Subscription.Secret != "" {
		// A redirect would lose the secret, which only Subscribe returns.
		return s.renderSubscription(page, result.Subscription)
	}
	return page.redirectTo(fmt.Sprint(subscriptionsPage, "/", result.Subscription.ID, "?notice=saved"))
}

// parseSubscriptionForm reads only the fields that the channel and topic radio buttons select. It requires those
// fields and the events, because Subscribe would treat an empty topic as all products and no events as the default.
func parseSubscriptionForm(values url.Values) (subscription.Request, error) {
	channelField := values.Get("channel")
	topicField := values.Get("topic")
	var fieldErrors validation.Errors
	for _, field := range []string{channelField, topicField, "events"} {
		if field != "" && strings.TrimSpace(values.Get(field)) == "" {
			fieldErrors.Add(field, validation.CodeRequired, nil)
		}
	}
	if len(fieldErrors) > 0 {
		return subscription.Request{}, fieldErrors
	}
	selected := url.Values{channelField: values[channelField], topicField: values[topicField]}
	request := subscription.Request{
		Email:      selected.Get("email"),
		WebhookURL: selected.Get("webhook_url"),
		GroupID:    selected.Get("group_id"),
		Category:   selected.Get("category"),
		Keyword:    selected.Get("keyword"),
		Events:     values["events"],
	}
	if request.Email != "" {
		request.Language = values.Get("language")
	}
	if selected.Has("product_id") {
		// Invalid text gives the id 0, which Subscribe reports as an unknown product.
		productID, _ := strconv.ParseInt(strings.Trim(selected.Get("product_id"), "# "), 10, 64)
		request.ProductID = &productID
	}
	return request, nil
}
