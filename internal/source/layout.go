package source

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/product"
)

// These columns need more than the field table of package product provides.
const (
	keyColumnName   = "external_id"
	groupColumnName = "group_id"
	filesColumnName = "image_files"
	urlsColumnName  = "image_urls"

	// keyIndex is the index of keyColumnName in layout.columns and in a row.
	keyIndex = 0
)

// layout maps the columns of a view to the fields of a product.
type layout struct {
	viewName string
	// columns lists the columns that are read: the key, and then the others in order of name.
	columns []shopview.Column
	// fields has the field of each of columns.
	fields []product.FieldSpec
	// groupIndex and filesIndex are -1 if the view lacks that column.
	groupIndex     int
	filesIndex     int
	ignoredColumns []string
	// digestSeed makes every digest change with the set of columns.
	digestSeed uint64
}

// listViewFields returns the fields that a column can be named after.
func listViewFields() []product.FieldSpec {
	return append(product.ListFields(),
		product.FieldSpec{Name: filesColumnName, Type: product.TypeList},
		product.FieldSpec{Name: urlsColumnName, Type: product.TypeList},
	)
}

// listOwnedFields returns the names of the product fields that columns with columnNames set.
func listOwnedFields(columnNames []string) []string {
	isImageColumn := func(name string) bool { return name == filesColumnName || name == urlsColumnName }
	fieldNames := slices.DeleteFunc(slices.Clone(columnNames), isImageColumn)
	if len(fieldNames) < len(columnNames) {
		fieldNames = append(fieldNames, "images")
	}
	return fieldNames
}

// readLayout returns a *shopview.ReadError, or a *validation.Error if the view's columns cannot describe products.
func readLayout(ctx context.Context, view *shopview.View) (*layout, error) {
	columns, err := view.ReadColumns(ctx)
	if err != nil {
		return nil, err
	}
	built := newLayout(view.GetName().String(), columns)
	if err := built.checkRequiredColumns(); err != nil {
		return nil, err
	}
	return built, nil
}

func newLayout(viewName string, columns []shopview.Column) *layout {
	getSortKey := func(column shopview.Column) string { return strings.TrimPrefix(column.Name, keyColumnName) }
	slices.SortFunc(columns, func(a, b shopview.Column) int { return strings.Compare(getSortKey(a), getSortKey(b)) })
	l := &layout{viewName: viewName}
	fields := listViewFields()
	for _, column := range columns {
		index := slices.IndexFunc(fields, func(field product.FieldSpec) bool { return field.Name == column.Name })
		if index < 0 {
			l.ignoredColumns = append(l.ignoredColumns, column.Name)
			continue
		}
		l.columns = append(l.columns, column)
		l.fields = append(l.fields, fields[index])
	}
	names := l.listColumnNames()
	l.groupIndex = slices.Index(names, groupColumnName)
	l.filesIndex = slices.Index(names, filesColumnName)
	l.digestSeed = xxh3.HashString(strings.Join(names, ","))
	return l
}

func (l *layout) checkRequiredColumns() error {
	for _, name := range []string{keyColumnName, "name"} {
		if !slices.Contains(l.listColumnNames(), name) {
			return validation.New(validation.CodeSourceColumnMissing, validation.Args{"Name": name})
		}
	}
	if key := l.getKeyColumn(); !key.CanBeKey() {
		return validation.New(validation.CodeSourceKeyType, validation.Args{"Type": key.Type})
	}
	return nil
}

func (l *layout) getKeyColumn() shopview.Column { return l.columns[keyIndex] }

func (l *layout) listColumnNames() []string {
	names := make([]string, len(l.columns))
	for i, column := range l.columns {
		names[i] = column.Name
	}
	return names
}

// computeDigest returns a hash of row and of the state of its image files. It is never 0.
func (l *layout) computeDigest(row shopview.Row, uploads []product.Upload) int64 {
	content := make([]byte, 0, 1024)
	for _, value := range row {
		content = binary.AppendUvarint(content, uint64(len(value)))
		content = append(content, value...)
	}
	for _, upload := range uploads {
		content = append(content, upload.Digest...)
	}
	return int64(xxh3.HashSeed(content, l.digestSeed) | 1)
}
