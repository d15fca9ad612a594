package memindex

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"aftersave/internal/search/text"
)

// documentFormat is the first byte of an encoded Document. Increase it when the encoding or the tokens change.
const documentFormat = 1

const (
	// AmountDecimals is the number of decimals that Price.Amount includes.
	AmountDecimals = 4
	// NoPrice is the Amount of a product without a price.
	NoPrice = math.MaxInt64
)

// ErrUnknownFormat reports data that EncodeDocument of this version did not return.
var ErrUnknownFormat = errors.New("the search document has an unknown format")

// Price is an amount in ten-thousandths, with the number of decimals that it is written with.
type Price struct {
	Amount       int64
	DecimalCount uint8
}

// Document is the state of one product in an Index.
type Document struct {
	// ID and Popularity are not encoded.
	ID, Popularity int64

	CreatedAt              int64
	Price                  Price
	IsPublished, IsInStock bool
	ExternalID, GroupID    string
	// Labels must have no duplicates.
	Labels []Label
	Text   text.IndexedText
}

// EncodeDocument returns the stored form of d.
func EncodeDocument(d *Document) []byte {
	textBytes := len(d.Text.Names) + len(d.Text.Keywords) + len(d.Text.Descriptions)
	data := append(make([]byte, 0, textBytes+256), documentFormat)
	for _, number := range [...]uint64{
		uint64(d.CreatedAt), uint64(d.Price.Amount), uint64(d.Price.DecimalCount),
		convertBool(d.IsPublished), convertBool(d.IsInStock),
		uint64(d.Text.NameHash), uint64(d.Text.NameLength),
	} {
		data = binary.AppendUvarint(data, number)
	}
	return d.appendTerms(data)
}

// appendTerms appends the fields for which an Index holds postings.
func (d *Document) appendTerms(data []byte) []byte {
	for _, value := range [...]string{
		d.ExternalID, d.GroupID, d.Text.SKU, string(d.Text.Names), string(d.Text.Keywords), string(d.Text.Descriptions),
	} {
		data = appendString(data, value)
	}
	data = binary.AppendUvarint(data, uint64(len(d.Labels)))
	for _, label := range d.Labels {
		data = appendString(data, string(label))
	}
	return data
}

func appendString(data []byte, value string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}

func convertBool(value bool) uint64 {
	if value {
		return 1
	}
	return 0
}

// DecodeDocument is the inverse of EncodeDocument. The strings of the result are parts of data.
func DecodeDocument(data string) (Document, error) {
	r := documentReader{rest: data}
	if r.readNumber() != documentFormat {
		return Document{}, ErrUnknownFormat
	}
	var d Document
	d.CreatedAt = int64(r.readNumber())
	d.Price.Amount = int64(r.readNumber())
	d.Price.DecimalCount = uint8(r.readNumber())
	d.IsPublished = r.readNumber() == 1
	d.IsInStock = r.readNumber() == 1
	d.Text.NameHash = uint32(r.readNumber())
	d.Text.NameLength = uint8(r.readNumber())
	d.ExternalID = r.readString()
	d.GroupID = r.readString()
	d.Text.SKU = r.readString()
	d.Text.Names = text.TokenList(r.readString())
	d.Text.Keywords = text.TokenList(r.readString())
	d.Text.Descriptions = text.TokenList(r.readString())
	d.Labels = make([]Label, r.readLength())
	for i := range d.Labels {
		d.Labels[i] = Label(r.readString())
		r.isInvalid = r.isInvalid || !strings.Contains(string(d.Labels[i]), labelSeparator)
	}
	if r.isInvalid || r.rest != "" {
		return Document{}, ErrUnknownFormat
	}
	return d, nil
}

// documentReader sets isInvalid, and returns a zero value, when a read passes the end of the data.
type documentReader struct {
	rest      string
	isInvalid bool
}

func (r *documentReader) readNumber() uint64 {
	number, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 {
		r.isInvalid = true
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *documentReader) readLength() int {
	length := r.readNumber()
	if length > uint64(len(r.rest)) {
		r.isInvalid = true
		return 0
	}
	return int(length)
}

func (r *documentReader) readString() string {
	length := r.readLength()
	value := r.rest[:length]
	r.rest = r.rest[length:]
	return value
}
