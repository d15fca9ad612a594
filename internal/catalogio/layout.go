package catalogio

import (
	"cmp"
	"slices"
	"strconv"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// columnState says how the meaning of a column was decided.
type columnState uint8

const (
	// columnUnknown is a header that is not listed, or that has a lower precedence than another of its field.
	columnUnknown columnState = iota
	columnIgnored
	columnBound
)

// These ranks precede those of the plain format's headers, which start at 0.
const (
	mappedRank    = -2000
	firstOwnRank  = -1000
	dependentRank = 1000
)

// binding says how one column is imported.
type binding struct {
	// index is the column's position in header, from 0.
	index  int
	header string
	state  columnState
	field  field
	// Of two columns with one field, that with the lower rank is used, or comes first.
	rank int
	// position is the number of columns with the same field that come before this one.
	position int
	isMapped bool
}

// layout holds the binding of each column of a header.
type layout struct {
	// bindings is in the order of the header.
	bindings []binding
	// imported has the bindings in columnBound, in the order in which their cells are joined.
	imported []binding
	fields   fieldSet
	// conflictErr is set if two columns could equally be one field.
	conflictErr error
}

// buildLayout binds the columns of header. The parameter mapped has the --map-column value of some of them, by index.
func (s *synonyms) buildLayout(header []string, fileFormat *format, mapped map[int]string) *layout {
	l := &layout{bindings: make([]binding, len(header))}
	for index, title := range header {
		b := &l.bindings[index]
		*b = binding{index: index, header: title}
		if identifier, isMapped := mapped[index]; isMapped {
			b.assignField(identifier, mappedRank)
			b.isMapped = true
		} else {
			b.lookUpHeader(fileFormat, s.getPlainFormat())
		}
	}
	for _, dependent := range s.DependentColumns {
		l.applyDependentColumns(dependent)
	}
	l.selectColumns(header)
	return l
}

// assignField takes a field's identifier, or spreadsheet.IgnoreField.
func (b *binding) assignField(identifier string, rank int) {
	b.state = columnBound
	b.rank = rank
	if b.field.UnmarshalText([]byte(identifier)) != nil {
		b.state = columnIgnored
	}
}

func (b *binding) lookUpHeader(fileFormat, plain *format) {
	keys := listHeaderKeys(b.header)
	var isFound bool
	b.field, b.rank, isFound = fileFormat.findField(keys)
	switch {
	case isFound && fileFormat.Name != plainFormat:
		b.rank += firstOwnRank
	case isFound:
	case fileFormat.IgnoredPrefixes.hasPrefixOf(keys[0]) && !isPlainPrice(plain, keys):
		b.state = columnIgnored
	default:
		b.field, b.rank, isFound = plain.findField(keys)
	}
	if isFound {
		b.state = columnBound
	}
}

// isPlainPrice reports whether keys name the price itself, which the prefix of "Price / Canada" also matches.
func isPlainPrice(plain *format, keys []string) bool {
	found, rank, isFound := plain.findField(keys)
	return isFound && found == price && rank == 0
}

// applyDependentColumns rebinds each of dependent.Headers if a column with precedence over it has the required field.
func (l *layout) applyDependentColumns(dependent dependentColumns) {
	isListed := func(key string) bool { return slices.Contains(dependent.Headers, key) }
	for i := range l.bindings {
		b := &l.bindings[i]
		isDecided := b.isMapped || b.state == columnIgnored || b.state == columnBound && b.rank < 0
		if isDecided || !slices.ContainsFunc(listHeaderKeys(b.header), isListed) {
			continue
		}
		competes := b.state == columnBound && b.field == dependent.Requires
		takesPrecedence := func(other binding) bool {
			return other.state == columnBound && other.field == dependent.Requires && (!competes || other.rank < b.rank)
		}
		if slices.ContainsFunc(l.bindings, takesPrecedence) {
			b.assignField(dependent.Field, dependentRank+i)
		}
	}
}

// selectColumns leaves one bound column for each field that cannot have several, and sets imported and fields.
func (l *layout) selectColumns(header []string) {
	candidates := slices.DeleteFunc(slices.Clone(l.bindings), func(b binding) bool { return b.state != columnBound })
	slices.SortStableFunc(candidates, compareBindings)
	var firstByField [fieldCount]binding
	var countsByField [fieldCount]int
	for _, candidate := range candidates {
		first := firstByField[candidate.field]
		candidate.position = countsByField[candidate.field]
		switch {
		case candidate.position == 0:
			firstByField[candidate.field] = candidate
		case candidate.field.getSeparator() != "":
		case first.rank == candidate.rank:
			l.conflictErr = cmp.Or(l.conflictErr, newConflictError(header, first, candidate))
			fallthrough
		default:
			l.bindings[candidate.index].state = columnUnknown
			if first.isMapped && !candidate.isMapped {
				l.bindings[candidate.index].state = columnIgnored
			}
			continue
		}
		countsByField[candidate.field]++
		l.imported = append(l.imported, candidate)
		l.fields |= 1 << candidate.field
	}
}

// compareBindings compares the lengths of headers first, which sorts numbered ones numerically: image2, image10.
func compareBindings(a, b binding) int {
	if a.rank != b.rank || a.isMapped {
		return cmp.Compare(a.rank, b.rank)
	}
	keyA := spreadsheet.NormalizeKey(a.header)
	keyB := spreadsheet.NormalizeKey(b.header)
	return cmp.Or(cmp.Compare(len(keyA), len(keyB)), cmp.Compare(keyA, keyB))
}

func newConflictError(header []string, first, second binding) error {
	return validation.New(validation.CodeImportAmbiguousColumns, validation.Args{
		"First":  strconv.Quote(truncateText(first.header, maxHeaderRunes)),
		"Second": strconv.Quote(truncateText(second.header, maxHeaderRunes)),
		"Field":  first.field.String(),
		"Flag": spreadsheet.Mapping{
			Selector: spreadsheet.FormatSelector(header, second.index), Field: spreadsheet.IgnoreField,
		}.FormatFlag(),
	})
}
