package subscriptionio

// importField identifies the meaning of a column.
type importField int

// An export has the fields that precede fieldSecret, in this order. The others are only imported.
const (
	fieldEmail importField = iota
	fieldWebhookURL
	fieldStatus
	fieldProductID
	fieldExternalID
	fieldSKU
	fieldProductName
	fieldCategory
	fieldKeyword
	fieldEvents
	fieldLanguage
	fieldEmailHash
	// fieldGroupID is not named group_id, which in other platforms' files is a group of customers.
	fieldGroupID
	fieldSecret
	fieldConsent
	fieldUnsubscribed
	fieldBounced
	fieldPlatformProductID
	fieldVariantID
	fieldCount
)

// String returns the field's name in an export, in --map-column and in synonyms.json.
func (f importField) String() string {
	return [fieldCount]string{
		fieldEmail:             "email",
		fieldWebhookURL:        "webhook_url",
		fieldStatus:            "status",
		fieldProductID:         "product_id",
		fieldExternalID:        "external_id",
		fieldSKU:               "sku",
		fieldProductName:       "product_name",
		fieldCategory:          "category",
		fieldKeyword:           "keyword",
		fieldEvents:            "events",
		fieldLanguage:          "language",
		fieldEmailHash:         "email_sha256",
		fieldGroupID:           "product_group_id",
		fieldSecret:            "secret",
		fieldConsent:           "consent",
		fieldUnsubscribed:      "unsubscribed",
		fieldBounced:           "bounced",
		fieldPlatformProductID: "shop_product_id",
		fieldVariantID:         "variant_id",
	}[f]
}

func listFieldNames() []string {
	var names []string
	for field := range fieldCount {
		names = append(names, field.String())
	}
	return names
}

func parseField(name string) (field importField, found bool) {
	for field := range fieldCount {
		if field.String() == name {
			return field, true
		}
	}
	return 0, false
}

// record holds the cells of one row, indexed by field.
type record [fieldCount]string
