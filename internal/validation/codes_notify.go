package validation

// These codes report invalid requests to create or change a subscription or a delivery.
const (
	CodeSubscriptionNotFound         Code = "subscription_not_found"
	CodeRecipientOptedOut            Code = "recipient_opted_out"
	CodeDeliveryAlreadyMailed        Code = "delivery_already_mailed"
	CodeUnsubscribeTokenInvalid      Code = "unsubscribe_token_invalid"
	CodeEmailMalformed               Code = "email_malformed"
	CodeEmailDomainIncomplete        Code = "email_domain_incomplete"
	CodeEmailCharacterUnsupported    Code = "email_character_unsupported"
	CodeEmailTooLong                 Code = "email_too_long"
	CodeEmailHashMalformed           Code = "email_hash_malformed"
	CodeWebhookURLTooLong            Code = "webhook_url_too_long"
	CodeSecretMalformed              Code = "secret_malformed"
	CodeSecretWebhookOnly            Code = "secret_webhook_only"
	CodeSubscriptionAddressAmbiguous Code = "subscription_address_ambiguous"
	CodeSubscriptionNeedsSMTP        Code = "subscription_needs_smtp"
	CodeSubscriptionLanguageUnknown  Code = "subscription_language_unknown"
	CodeSubscriptionProductUnknown   Code = "subscription_product_unknown"
	CodeSubscriptionCategoryInvalid  Code = "subscription_category_invalid"
	CodeSubscriptionGroupInvalid     Code = "subscription_group_invalid"
	CodeSubscriptionKeywordInvalid   Code = "subscription_keyword_invalid"
	CodeSubscriptionTopicAmbiguous   Code = "subscription_topic_ambiguous"
	CodeSubscriptionEventUnknown     Code = "subscription_event_unknown"
	CodeSubscriptionEventWebhookOnly Code = "subscription_event_webhook_only"
)

// These codes explain why a delivery was not sent. Their English messages are stored with the delivery.
const (
	CodeDeliveryChangeReverted      Code = "delivery_change_reverted"
	CodeDeliveryCancelledByOperator Code = "delivery_cancelled_by_operator"
	CodeDeliverySuperseded          Code = "delivery_superseded"
	CodeDeliveryDuplicate           Code = "delivery_duplicate"
	CodeDeliverySubscriptionDeleted Code = "delivery_subscription_deleted"
	CodeDeliveryUnsubscribed        Code = "delivery_unsubscribed"
	CodeDeliveryRecipientDisabled   Code = "delivery_recipient_disabled"
	CodeDeliveryPruned              Code = "delivery_pruned"
	CodeDeliveryMailExpired         Code = "delivery_mail_expired"
	CodeDeliveryInCooldown          Code = "delivery_in_cooldown"
	CodeDeliveryNeedsSMTP           Code = "delivery_needs_smtp"
	CodeWebhookErrorStatus          Code = "webhook_error_status"
	CodeWebhookRedirected           Code = "webhook_redirected"
	CodeWebhookTimeout              Code = "webhook_timeout"
	CodeWebhookUnreachable          Code = "webhook_unreachable"
)
