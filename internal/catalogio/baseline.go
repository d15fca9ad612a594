package catalogio

import (
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/product"
)

// productIdentity identifies one product of one installation. createdAt distinguishes two products with
// the same id, one in a database and one in its copy or restored backup.
type productIdentity struct {
	catalogID uint32
	productID int64
	createdAt database.Time
}

// baseline is the state of a product at an export or a preview. A row carries its own baseline,
// so comparing with it needs no history and an export never expires.
type baseline struct {
	productIdentity
	version int64
	digests cellDigests
	// imageIDs is the digest of the images' ids. digests[images] does not show whether the product's images
	// changed, because the link of an image changes when it is downloaded.
	imageIDs uint32
	// literals holds the text of the cells that a spreadsheet may reformat, and is empty for the others.
	literals [productFieldCount]string
}

// newBaseline returns the baseline of p. imagesCell is the text of its image_urls cell.
func newBaseline(catalogID uint32, p *product.Product, imagesCell string) baseline {
	b := baseline{version: p.Version, imageIDs: digestImageIDs(p.GetListedImages())}
	b.productIdentity = productIdentity{catalogID: catalogID, productID: p.ID, createdAt: p.GetFirstCreatedAt()}
	b.digests[images] = digestCell(images, imagesCell)
	for f := range textFields.iterateFields() {
		cell := formatCell(p, f)
		b.digests[f] = digestCell(f, cell)
		if mayBeReformatted(cell) {
			b.literals[f] = cell
		}
	}
	return b
}

const (
	baselineFormat = 1

	// Each field starts with one of these tags. A tag above tagDigest is tagDigest plus the length of a literal.
	tagEmpty  = 0
	tagDigest = 1
)

// encode returns the binary form that chunks store. Exported files hold it too, so any change but
// a field at the end needs a new baselineFormat.
func (b *baseline) encode() []byte {
	data := append(make([]byte, 0, 96), baselineFormat)
	data = binary.BigEndian.AppendUint32(data, b.catalogID)
	data = binary.BigEndian.AppendUint32(data, b.imageIDs)
	data = binary.AppendUvarint(data, uint64(b.productID))
	data = binary.AppendUvarint(data, uint64(b.createdAt))
	data = binary.AppendUvarint(data, uint64(b.version))
	for f, digest := range b.digests {
		literal := b.literals[f]
		switch {
		case literal != "":
			data = append(data, byte(tagDigest+len(literal)))
			data = append(data, literal...)
		case digest == digestText(""):
			data = append(data, tagEmpty)
		default:
			data = append(data, tagDigest)
			data = binary.BigEndian.AppendUint32(data, digest)
		}
	}
	return data
}

var errCorruptBaseline = validation.New(validation.CodeRowKeyCorrupt, nil)

func decodeBaseline(encoded string) (*baseline, error) {
	reader := binaryReader{data: []byte(encoded)}
	if reader.readNumber() != baselineFormat {
		return nil, errCorruptBaseline
	}
	b := &baseline{}
	b.catalogID = reader.readUint32()
	b.imageIDs = reader.readUint32()
	b.productID = int64(reader.readNumber())
	b.createdAt = database.Time(reader.readNumber())
	b.version = int64(reader.readNumber())
	for f := range productFieldCount {
		// A key ends early if it was exported before the later fields existed.
		tag := uint64(tagEmpty)
		if f <= images || reader.hasMore() {
			tag = reader.readNumber()
		}
		switch tag {
		case tagEmpty:
			b.digests[f] = digestText("")
		case tagDigest:
			b.digests[f] = reader.readUint32()
		default:
			b.literals[f] = string(reader.readBytes(tag - tagDigest))
			b.digests[f] = digestCell(f, b.literals[f])
		}
	}
	if reader.isCorrupt || reader.hasMore() {
		return nil, errCorruptBaseline
	}
	return b, nil
}

// decodeBaseline returns the baseline that field f of the row holds, or nil if it holds none.
func (r *row) decodeBaseline(f field) (*baseline, error) {
	if r.cells[f] == "" {
		return nil, nil
	}
	return decodeBaseline(r.cells[f])
}

// rowKeyCodec converts between an encoded baseline and the text of an aftersave_row cell.
type rowKeyCodec struct{ encoding *base32.Encoding }

// newRowKeyCodec uses only consonants. A spreadsheet then never reads the cell as a number or a date,
// and replacing a word or a number throughout the sheet does not alter it.
func newRowKeyCodec() rowKeyCodec {
	const alphabet = "bcdfghjkmnpqrstvBCDFGHJKMNPQRSTV"
	return rowKeyCodec{encoding: base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)}
}

func (c rowKeyCodec) formatKey(b *baseline) string {
	data := b.encode()
	return c.encoding.EncodeToString(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// parseKey verifies the checksum of cell, and returns the encoded baseline in it.
func (c rowKeyCodec) parseKey(cell string) (string, error) {
	data, err := c.encoding.DecodeString(cell)
	end := len(data) - crc32.Size
	if err != nil || end <= 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return "", errCorruptBaseline
	}
	return string(data[:end]), nil
}
