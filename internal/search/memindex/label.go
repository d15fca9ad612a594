package memindex

import (
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// LabelKind is the product field that a Label comes from.
type LabelKind byte

// These values are stored.
const (
	KindBrand    LabelKind = 'b'
	KindCategory LabelKind = 'c'
	KindTag      LabelKind = 't'
	KindOption   LabelKind = 'o'

	kindExternalID LabelKind = 'e'
	kindGroup      LabelKind = 'g'
)

// labelSeparator occurs in no product field.
const labelSeparator = "\x00"

// Label is a value by which products are filtered and counted: a LabelKind, the name of an option, labelSeparator
// and the value. The part before the separator is its dimension.
type Label string

// NewLabel returns the label of a value of any kind but KindOption.
func NewLabel(kind LabelKind, value string) Label {
	return Label(string(kind) + labelSeparator + value)
}

// NewOptionLabel returns the label of the option that has name and value.
func NewOptionLabel(name, value string) Label {
	return Label(string(KindOption) + name + labelSeparator + value)
}

func (l Label) getKind() LabelKind { return LabelKind(l[0]) }

func (l Label) getDimension() string {
	dimension, _, _ := strings.Cut(string(l), labelSeparator)
	return dimension
}

func (l Label) getValue() string {
	_, value, _ := strings.Cut(string(l), labelSeparator)
	return value
}

// Fold returns the form in which labels are compared. Brands, tags and options ignore case.
func (l Label) Fold() Label {
	switch l.getKind() {
	case KindBrand, KindTag, KindOption:
		return Label(cases.Fold().String(norm.NFC.String(string(l))))
	default:
		return l
	}
}
