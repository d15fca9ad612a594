package heif

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

// Tile is one coded picture.
type Tile struct {
	Properties
	meta *metaBox
	item *item
}

// IsAV1 reports whether the tile is coded with AV1 (AVIF) instead of HEVC (HEIC).
func (t Tile) IsAV1() bool {
	return t.item.itemType == "av01"
}

// BuildStandaloneFile returns a HEIF file that contains only this tile, without rotation or cropping. The file declares
// width as the tile's width.
func (t Tile) BuildStandaloneFile(source ReadFunc, fileSize, width int) ([]byte, error) {
	data := t.meta.readItemData(source, t.item, fileSize)
	if data == nil {
		return nil, io.ErrUnexpectedEOF
	}
	const fullBox, firstItem = "\x00\x00\x00\x00", "\x00\x01"
	const essential, chromaFormat = 0x80, 16
	brand := "heic"
	configuration := "hvcC"
	if t.IsAV1() {
		brand = "avif"
		configuration = "av1C"
	}
	properties := encodeBox("ispe", fullBox, encodeUint32(width), encodeUint32(t.Height))
	indexes := []byte{1}
	index := slices.IndexFunc(t.item.properties, func(b box) bool { return b.boxType == configuration })
	if index >= 0 {
		body := slices.Clone(t.item.properties[index].body)
		// The HEIC decoder fails on a tile declared as monochrome, such as an alpha plane, but decodes the same tile
		// when it is declared as 4:2:0.
		if !t.IsAV1() && len(body) > chromaFormat && body[chromaFormat]&3 == 0 {
			body[chromaFormat] |= 1
		}
		properties += encodeBox(configuration, string(body))
		indexes = append(indexes, essential|2)
	}
	if t.nclx != nil {
		properties += encodeBox("colr", string(t.nclx))
		indexes = append(indexes, byte(len(indexes)+1))
	}
	itemInfo := encodeBox("infe", "\x02\x00\x00\x00", firstItem, "\x00\x00", t.item.itemType, "\x00")
	associationCount := string([]byte{byte(len(indexes))})
	associations := encodeBox("ipma", fullBox, encodeUint32(1), firstItem, associationCount, string(indexes))
	buildHeader := func(dataOffset int) string {
		zero := encodeUint32(0)
		// The iloc box declares 4-byte offsets and lengths, and one item with one extent in this file.
		locations := encodeBox("iloc", fullBox, "\x44\x00", "\x00\x01", firstItem, "\x00\x00", "\x00\x01",
			encodeUint32(dataOffset), encodeUint32(len(data)))
		meta := encodeBox("meta", fullBox,
			encodeBox("hdlr", fullBox, zero, "pict", zero, zero, zero, "\x00"),
			encodeBox("pitm", fullBox, firstItem),
			locations,
			encodeBox("iinf", fullBox, "\x00\x01", itemInfo),
			encodeBox("iprp", encodeBox("ipco", properties), associations),
		)
		return encodeBox("ftyp", brand, zero, "mif1", brand) + meta + encodeUint32(8+len(data)) + "mdat"
	}
	// The header's length does not depend on the data offset that it contains.
	headerSize := len(buildHeader(0))
	return append([]byte(buildHeader(headerSize)), data...), nil
}

func encodeBox(boxType string, parts ...string) string {
	body := boxType + strings.Join(parts, "")
	return encodeUint32(4+len(body)) + body
}

func encodeUint32(value int) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(value)))
}
