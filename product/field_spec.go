package product

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"strings"
)

// FieldType is the type of a field's value.
type FieldType string

// These are the values of FieldType. The text form of a list or an object is JSON, and that of a time is RFC 3339.
const (
	TypeText    FieldType = "text"
	TypePrice   FieldType = "price"
	TypeInteger FieldType = "integer"
	TypeBoolean FieldType = "boolean"
	TypeTime    FieldType = "time"
	TypeList    FieldType = "list"
	TypeObject  FieldType = "object"
)

// IsScalar reports whether t is neither a list nor an object.
func (t FieldType) IsScalar() bool { return t != TypeList && t != TypeObject }

// FieldSpec describes one field of a product; see fieldTable.
type FieldSpec struct {
	// Name is the field's name in JSON.
	Name string
	Type FieldType

	isPacked        bool
	isKeptOnReplace bool

	setInput    func(in *Input, text string) error
	omitInput   func(in *Input)
	normalize   func(v *validator, in *Input)
	copyIfGiven func(in *Input, p *Product)
	setValue    func(p *Product, text string) error
	formatValue func(p *Product) string
	clearValue  func(p *Product)
	isEqual     func(a, b *Product) bool
}

// defineField binds codec to the members of Input and Product that getInput and getValue return.
func defineField[T any](
	name string, codec fieldCodec[T], getInput func(*Input) *Field[T], getValue func(*Product) *T,
) FieldSpec {
	return FieldSpec{
		Name: name,
		Type: codec.fieldType,
		setInput: func(in *Input, text string) error {
			value, err := codec.parse(text)
			*getInput(in) = NewField(value)
			return err
		},
		omitInput: func(in *Input) { getInput(in).Given = false },
		normalize: func(v *validator, in *Input) {
			field := getInput(in)
			if field.Given && codec.normalize != nil {
				field.Value = codec.normalize(v, name, field.Value)
			}
		},
		copyIfGiven: func(in *Input, p *Product) { getInput(in).copyIfGiven(getValue(p)) },
		setValue: func(p *Product, text string) (err error) {
			*getValue(p), err = codec.parse(text)
			return err
		},
		formatValue: func(p *Product) string { return codec.format(*getValue(p)) },
		clearValue: func(p *Product) {
			var zero T
			*getValue(p) = zero
		},
		isEqual: func(a, b *Product) bool { return codec.isEqual(*getValue(a), *getValue(b)) },
	}
}

// storePacked marks a field that has no column of its own, and is stored in the JSON column packed_fields.
func (f FieldSpec) storePacked() FieldSpec {
	f.isPacked = true
	return f
}

// keepOnReplace marks a field that the operation Replace does not reset.
func (f FieldSpec) keepOnReplace() FieldSpec {
	f.isKeptOnReplace = true
	return f
}

// FormatText returns the field's value in p as Input.SetText accepts it. An empty value gives "".
func (f FieldSpec) FormatText(p *Product) string { return f.formatValue(p) }

// trimText returns the text that the codec parses. Only a text field keeps surrounding white space.
func (f FieldSpec) trimText(text string) string {
	if f.Type == TypeText {
		return text
	}
	return strings.TrimSpace(text)
}

// fieldObject builds the stored form of some fields of a product: a JSON object in which each scalar is a string.
type fieldObject []byte

func (o *fieldObject) addField(field FieldSpec, text string) {
	value := []byte(text)
	if field.Type.IsScalar() || text == "" {
		// AppendQuote fails only for invalid UTF-8, which Save rejects.
		value, _ = jsontext.AppendQuote(nil, text)
	}
	o.addMember(field.Name, value)
}

func (o *fieldObject) addMember(name string, value []byte) {
	*o = fmt.Appendf(*o, `,"%s":%s`, name, value)
}

// encode returns "" if the object has no members.
func (o *fieldObject) encode() string {
	if len(*o) == 0 {
		return ""
	}
	return "{" + string((*o)[1:]) + "}"
}

// decodeFields sets the fields of p that the result of fieldObject.encode has. It ignores a member that is null, which
// a migration writes for an unchanged field, or that only a newer release knows.
func (p *Product) decodeFields(encoded []byte) error {
	if len(encoded) == 0 {
		return nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &members); err != nil {
		return err
	}
	for name, value := range members {
		if err := p.decodeField(name, value); err != nil {
			return fmt.Errorf("decode the stored field %s: %w", name, err)
		}
	}
	return nil
}

func (p *Product) decodeField(name string, value json.RawMessage) error {
	if name == imagesField {
		// Unmarshal would otherwise overwrite a slice that p shares with a copy.
		p.Images = nil
		return json.Unmarshal(value, &p.Images)
	}
	if name == firstCreatedAtMember {
		return json.Unmarshal(value, &p.firstCreatedAt)
	}
	field, isKnown := FindField(name)
	if !isKnown || string(value) == "null" {
		return nil
	}
	text, isScalar := parseJSONScalar(value)
	if !isScalar {
		text = string(value)
	}
	return field.setValue(p, text)
}
