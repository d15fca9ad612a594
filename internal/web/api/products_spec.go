package api

import (
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/web/view"
	"aftersave/product"
)

// describeSaveRoute returns the OpenAPI operation of route. huma cannot derive it, because these routes read their
// own bodies, so that uploads are streamed and JSON, forms and imports share one validation.
func (s *Server) describeSaveRoute(route saveRoute) huma.Operation {
	operation := huma.Operation{
		OperationID: route.operationID,
		Summary:     route.summary,
		Method:      route.method,
		Path:        route.path,
		Tags:        []string{"Products"},
		Responses:   describeResponses[view.Product](s, route.successStatuses...),
		Parameters:  describeSaveParameters(route.path),
	}
	if route.method == http.MethodDelete {
		operation.Responses["204"].Content = nil
		return operation
	}
	requiresName := route.baseChange.Op == product.Create || route.baseChange.Op == product.Replace
	operation.RequestBody = describeSaveBody(requiresName)
	return operation
}

func describeSaveParameters(path string) []*huma.Param {
	stringSchema := &huma.Schema{Type: huma.TypeString}
	describeHeader := func(name, description string) *huma.Param {
		return &huma.Param{Name: name, In: "header", Schema: stringSchema, Description: description}
	}
	parameters := []*huma.Param{
		{
			Name:        "notify",
			In:          "query",
			Schema:      &huma.Schema{Type: huma.TypeBoolean, Default: true},
			Description: "With false, no subscriber is notified of this save, now or later.",
		},
		describeHeader("Idempotency-Key", "A repeat of the request within a day changes nothing."),
		describeHeader("Prefer", "wait=N responds once processing ends, or after N seconds (120 at most)."),
	}
	if !strings.Contains(path, "{") {
		return parameters
	}
	for _, name := range []string{"id", "external_id", "image"} {
		if strings.Contains(path, "{"+name+"}") {
			parameters = append(parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: stringSchema})
		}
	}
	return append(parameters,
		describeHeader("If-Match", "An ETag. The save gets 412 if the product has changed since."),
		describeHeader("If-None-Match",
			"With *, the save gets 412 if the product exists. With an ETag, if it has that version."),
	)
}

func describeSaveBody(requiresName bool) *huma.RequestBody {
	textSchema := &huma.Schema{Type: huma.TypeObject, Properties: describeProductFields()}
	if requiresName {
		textSchema.Required = []string{"name"}
	}
	multipartSchema := &huma.Schema{
		Type:       huma.TypeObject,
		Properties: maps.Clone(textSchema.Properties),
		Required:   textSchema.Required,
	}
	jsonSchema := &huma.Schema{
		Type:       huma.TypeObject,
		Properties: maps.Clone(textSchema.Properties),
		Required:   textSchema.Required,
	}
	jsonSchema.Properties["images"] = describeImageEdits()
	multipartSchema.Properties["images"] = &huma.Schema{
		Type:        huma.TypeArray,
		MaxItems:    new(product.MaxImages),
		Items:       &huma.Schema{Type: huma.TypeString, Format: "binary"},
		Description: "Each up to 50 MB and 120 megapixels.",
	}
	return &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"application/json":                  {Schema: jsonSchema},
		"application/x-www-form-urlencoded": {Schema: textSchema},
		"multipart/form-data":               {Schema: multipartSchema},
	}}
}

func describeImageEdits() *huma.Schema {
	return &huma.Schema{
		Type: huma.TypeArray,
		Items: &huma.Schema{Type: huma.TypeObject, Required: []string{"id"}, Properties: map[string]*huma.Schema{
			"id":  {Type: huma.TypeString},
			"alt": {Type: huma.TypeString, MaxLength: new(product.MaxAltLength)},
		}},
		Description: "Puts these images of the product first, in this order. It removes none.",
	}
}

func describePrice(description string) *huma.Schema {
	return &huma.Schema{
		AnyOf:       []*huma.Schema{{Type: huma.TypeString, Nullable: true}, {Type: huma.TypeNumber}},
		Description: description,
	}
}

func describeProductFields() map[string]*huma.Schema {
	describeLine := func(description string) *huma.Schema {
		return &huma.Schema{Type: huma.TypeString, MaxLength: new(product.MaxLineLength), Description: description}
	}
	const attributesFormat = "The shop's own data, nested up to %d levels. Never public."
	return map[string]*huma.Schema{
		"name":             describeLine(""),
		"external_id":      describeLine("The shop's own key. Unique."),
		"sku":              describeLine("Need not be unique."),
		"description":      {Type: huma.TypeString},
		"brand":            describeLine(""),
		"price":            describePrice("An exact decimal with up to 4 places, as a string or a number."),
		"compare_at_price": describePrice("The regular price during a sale."),
		"sale_ends_at": {
			Type:        huma.TypeString,
			Format:      "date-time",
			Nullable:    true,
			Description: "At this time price returns to compare_at_price, which it requires.",
		},
		"backorder": {Type: huma.TypeBoolean, Description: "With true, in_stock is true whatever the stock."},
		"categories": {
			Type:        huma.TypeArray,
			Items:       &huma.Schema{Type: huma.TypeString},
			MaxItems:    new(product.MaxCategories),
			Description: "All paths of the product. The first is category.",
		},
		"group_id":   describeLine("The key that the variants of one product share."),
		"group_name": describeLine("The name that the variants share."),
		"options": {
			Type:                 huma.TypeObject,
			AdditionalProperties: describeLine(""),
			MaxProperties:        new(product.MaxOptions),
			Description:          `What distinguishes this variant, such as {"Size": "M"}.`,
		},
		"translations": {
			Type: huma.TypeObject,
			AdditionalProperties: &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
				"name":        describeLine(""),
				"description": {Type: huma.TypeString},
				"group_name":  describeLine(""),
			}},
			MaxProperties: new(product.MaxTranslations),
			Description:   "By language tag, such as en or pt-BR.",
		},
		"stock": {Type: huma.TypeInteger, Nullable: true, Description: "Null means not tracked."},
		"category": {
			Type:        huma.TypeString,
			Description: "A path of up to 8 levels, such as Clothing > Hoodies. Missing categories are created.",
		},
		"tags": {Type: huma.TypeArray, Items: describeLine(""), MaxItems: new(product.MaxTags)},
		"status": {
			Type:        huma.TypeString,
			Enum:        []any{product.Published, product.Draft},
			Description: "The default for a new product is published.",
		},
		"attributes": {Type: huma.TypeObject, Description: fmt.Sprintf(attributesFormat, product.MaxAttributesDepth)},
		"image_urls": {
			Type:        huma.TypeArray,
			Items:       &huma.Schema{Type: huma.TypeString, Format: "uri"},
			MaxItems:    new(product.MaxImages),
			Description: "Downloaded by the job.",
		},
	}
}
