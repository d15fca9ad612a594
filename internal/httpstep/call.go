package httpstep

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"aftersave/internal/web/view"
	"aftersave/product"
)

// call is the body of a request.
type call struct {
	Kind    string         `json:"kind"`
	Step    string         `json:"step"`
	Key     string         `json:"key"`
	Attempt int            `json:"attempt"`
	Data    jsontext.Value `json:"data"`
	// productMembers is nil for a job of the shop's.
	*productMembers

	// identity is the same for each attempt of one call, and differs from that of any other call to the step.
	identity string
}

type productMembers struct {
	IsDeleted bool                      `json:"deleted"`
	IsRebuild bool                      `json:"rebuild"`
	Changed   []string                  `json:"changed"`
	Previous  map[string]jsontext.Value `json:"previous"`
}

// newJSONOptions accepts all that the API has accepted in a product's attributes or a job's data.
func newJSONOptions() json.Options {
	return json.JoinOptions(
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true),
	)
}

// buildCall returns the members of a call that describe c.
func (c pendingChange) buildCall() (call, error) {
	members := &productMembers{IsDeleted: c.isDeleted, Changed: c.listChangedFields()}
	data, err := view.Adapter{}.EncodeProduct(c.after)
	if err != nil {
		return call{}, fmt.Errorf("encode product %d: %w", c.after.ID, err)
	}
	if c.before != nil && len(members.Changed) > 0 {
		oldValues, err := encodeFields(c.before)
		if err != nil {
			return call{}, err
		}
		members.Previous = map[string]jsontext.Value{}
		for _, field := range members.Changed {
			members.Previous[field] = oldValues[field]
		}
	}
	return call{Data: data, productMembers: members}, nil
}

// encodeFields returns the fields of p as the API shows them, by name.
func encodeFields(p *product.Product) (map[string]jsontext.Value, error) {
	var values map[string]jsontext.Value
	encoded, err := view.Adapter{}.EncodeProduct(p)
	if err == nil {
		err = json.Unmarshal(encoded, &values, newJSONOptions())
	}
	if err != nil {
		return nil, fmt.Errorf("encode the fields of product %d: %w", p.ID, err)
	}
	return values, nil
}
