package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

type subscriptionInput struct {
	ID int64 `path:"id"`
}

type createSubscriptionInput struct {
	Body subscription.Request
}

type createSubscriptionOutput struct {
	Status   int
	Location string `header:"Location"`
	Body     subscription.Subscription
}

type listSubscriptionsInput struct {
	Pagination
	Email      string `query:"email"`
	WebhookURL string `query:"webhook_url"`
	ProductID  int64  `query:"product_id" minimum:"1"`
	GroupID    string `query:"group_id"`
}

type rotateSecretInput struct {
	ID   int64 `path:"id"`
	Body *struct {
		Secret string `json:"secret,omitempty" doc:"The new secret (whsec_…). By default one is generated."`
	}
}

type listDeliveriesInput struct {
	Pagination
	ID int64 `path:"id"`
}

type retryDeliveryInput struct {
	ID         int64 `path:"id"`
	DeliveryID int64 `path:"delivery"`
}

func newSubscriptionOperation(method, path, id, summary string) huma.Operation {
	return huma.Operation{
		OperationID: id,
		Summary:     summary,
		Method:      method,
		Path:        "/subscriptions" + path,
		Tags:        []string{"Subscriptions"},
	}
}

// RegisterSubscriptionRoutes registers the routes of subscriptions, their deliveries and the unsubscribe page.
func (s *Server) RegisterSubscriptionRoutes(services *notify.Services) {
	s.registerUnsubscribeRoutes(services.Unsubscriber)
	handlers := subscriptionHandlers{
		store:    services.SubscriptionStore,
		registry: services.Registry,
		history:  services.History,
	}

	operation := newSubscriptionOperation(http.MethodPost, "", "subscribe", "Subscribe a mail address or a webhook")
	operation.Description = "If the subscription exists, the request's events are added to it and the status is 200."
	operation.DefaultStatus = http.StatusCreated
	operation.Responses = describeResponses[subscription.Subscription](s, http.StatusOK)
	registerTypedRoute(s, operation, handlers.createSubscription)

	operation = newSubscriptionOperation(http.MethodGet, "", "list-subscriptions", "List subscriptions, newest first")
	registerTypedRoute(s, operation, handlers.listSubscriptions)

	operation = newSubscriptionOperation(http.MethodGet, "/{id}", "get-subscription", "Read a subscription")
	registerTypedRoute(s, operation, handlers.getSubscription)

	operation = newSubscriptionOperation(http.MethodDelete, "/{id}", "delete-subscription",
		"Delete a subscription, and with the last one its address")
	registerTypedRoute(s, operation, handlers.deleteSubscription)

	operation = newSubscriptionOperation(http.MethodPost, "/{id}/rotate-secret", "rotate-secret",
		"Replace a webhook's signing secret")
	operation.Description = "It applies to all subscriptions of the URL. " +
		"For 24 hours the old secret also signs each request."
	registerTypedRoute(s, operation, handlers.rotateSecret)

	operation = newSubscriptionOperation(http.MethodGet, "/{id}/deliveries", "list-deliveries",
		"List a subscription's deliveries, newest first")
	registerTypedRoute(s, operation, handlers.listDeliveries)

	operation = newSubscriptionOperation(http.MethodPost, "/{id}/deliveries/{delivery}/retry", "retry-delivery",
		"Queue a delivery again")
	registerTypedRoute(s, operation, handlers.retryDelivery)
}

type subscriptionHandlers struct {
	store    *subscription.Store
	registry *subscription.Registry
	history  *notify.History
}

func (h subscriptionHandlers) createSubscription(
	ctx context.Context, input *createSubscriptionInput,
) (*createSubscriptionOutput, error) {
	result, err := h.registry.Subscribe(ctx, input.Body)
	if err != nil {
		return nil, err
	}
	output := &createSubscriptionOutput{
		Status:   http.StatusOK,
		Location: fmt.Sprint("/subscriptions/", result.Subscription.ID),
		Body:     result.Subscription,
	}
	if result.Created {
		output.Status = http.StatusCreated
	}
	return output, nil
}

func (h subscriptionHandlers) listSubscriptions(
	ctx context.Context, input *listSubscriptionsInput,
) (*bodyOutput[Page[subscription.Subscription]], error) {
	getID := func(item subscription.Subscription) int64 { return item.ID }
	readItems := func(beforeID int64, limit int) ([]subscription.Subscription, error) {
		return h.store.ListSubscriptions(ctx, subscription.Filter{
			Address:   cmp.Or(input.Email, input.WebhookURL),
			ProductID: input.ProductID,
			GroupID:   input.GroupID,
			Before:    beforeID,
			Limit:     limit,
		})
	}
	return readDescendingPage(input.Pagination, getID, readItems)
}

func (h subscriptionHandlers) getSubscription(
	ctx context.Context, input *subscriptionInput,
) (*bodyOutput[subscription.Subscription], error) {
	found, err := h.store.ReadSubscription(ctx, input.ID)
	return &bodyOutput[subscription.Subscription]{Body: found}, err
}

func (h subscriptionHandlers) deleteSubscription(ctx context.Context, input *subscriptionInput) (*struct{}, error) {
	return nil, h.registry.DeleteSubscription(ctx, input.ID)
}

func (h subscriptionHandlers) rotateSecret(
	ctx context.Context, input *rotateSecretInput,
) (*bodyOutput[subscription.Subscription], error) {
	var secret string
	if input.Body != nil {
		secret = input.Body.Secret
	}
	rotated, err := h.registry.RotateSecret(ctx, input.ID, secret)
	return &bodyOutput[subscription.Subscription]{Body: rotated}, err
}

func (h subscriptionHandlers) listDeliveries(
	ctx context.Context, input *listDeliveriesInput,
) (*bodyOutput[Page[notify.Delivery]], error) {
	getID := func(delivery notify.Delivery) int64 { return delivery.ID }
	readItems := func(beforeID int64, limit int) ([]notify.Delivery, error) {
		return h.history.ListDeliveries(ctx, input.ID, beforeID, limit)
	}
	return readDescendingPage(input.Pagination, getID, readItems)
}

func (h subscriptionHandlers) retryDelivery(ctx context.Context, input *retryDeliveryInput) (*struct{}, error) {
	return nil, h.history.RetryDelivery(ctx, input.ID, input.DeliveryID)
}

// readDescendingPage returns one page of a list in descending order of id. The cursor is the id of the last item.
func readDescendingPage[Item any](
	paging Pagination, getID func(Item) int64, readItems func(beforeID int64, limit int) ([]Item, error),
) (*bodyOutput[Page[Item]], error) {
	beforeID, err := strconv.ParseUint(cmp.Or(paging.Cursor, "0"), 10, 63)
	if err != nil {
		return nil, validation.NewFieldError("cursor", validation.CodeInvalidCursor, nil)
	}
	// One additional item shows whether there is a next page.
	items, err := readItems(int64(beforeID), paging.Limit+1)
	if err != nil {
		return nil, err
	}
	if len(items) <= paging.Limit {
		return buildPage(items, ""), nil
	}
	nextCursor := strconv.FormatInt(getID(items[paging.Limit-1]), 10)
	return buildPage(items[:paging.Limit], nextCursor), nil
}
