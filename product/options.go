package product

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"aftersave/internal/validation"
)

func parseOptionValue(value json.RawMessage) (string, error) {
	text, isScalar := parseJSONScalar(value)
	if !isScalar {
		return "", validation.New(validation.CodeStringMembersRequired, nil)
	}
	return text, nil
}

// normalizeOptions omits an option whose value is empty.
func (v *validator) normalizeOptions(field string, options map[string]string) map[string]string {
	if !v.validateCount(field, len(options), MaxOptions) {
		return nil
	}
	normalized := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		name := v.normalizeLabel(field, key)
		value := v.normalizeLabel(field, options[key])
		if name == "" && value != "" {
			v.fieldErrors.Add(field, validation.CodeOptionNameRequired, nil)
		}
		v.addMember(field, normalized, name, value)
	}
	return convertEmptyMapToNil(normalized)
}

// addMember adds value to members unless it is empty. It rejects a second value for key, which normalization can cause.
func (v *validator) addMember[T comparable](field string, members map[string]T, key string, value T) {
	var zero T
	if value == zero {
		return
	}
	if earlier, exists := members[key]; exists && earlier != value {
		v.fieldErrors.Add(field, validation.CodeDuplicateMember, validation.Args{"Value": fmt.Sprintf("%.40q", key)})
	}
	members[key] = value
}

func convertEmptyMapToNil[T any](members map[string]T) map[string]T {
	if len(members) == 0 {
		return nil
	}
	return members
}
