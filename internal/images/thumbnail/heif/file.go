// Package heif parses the container format of HEIC and AVIF files.
//
// Each available decoder ignores part of the container: rotation, cropping, color or alpha. This package therefore
// parses it, and the decoders receive one coded tile at a time. That also lets tiles be decoded concurrently, with
// little memory.
package heif

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const maxMetaSize = 4 << 20

var (
	// ErrNoStillImage means that the primary item is neither a coded image nor a grid, as in a video or an overlay.
	ErrNoStillImage = errors.New("no HEVC or AV1 still picture")
	errLayout       = errors.New("inconsistent picture layout")
)

// ReadFunc returns the n bytes at offset, or nil if they extend past the end of the file.
type ReadFunc func(offset, n int) []byte

// File is the primary image of a HEIF file.
type File struct {
	Picture
	// Alpha is nil for an opaque picture.
	Alpha         *Picture
	Premultiplied bool
}

// Picture is a grid of tiles of equal size, in row-major order. Most AVIF files have one tile.
type Picture struct {
	Properties
	Columns int
	Tiles   []Tile
}

// ReadContainer parses the meta box of a file of size bytes. It reads no coded data.
func ReadContainer(source ReadFunc, size int) (*File, error) {
	m, err := findMetaBox(source, size)
	if err != nil {
		return nil, err
	}
	primary := m.getItem(m.primaryID)
	picture, err := m.readPicture(source, primary)
	if err != nil {
		return nil, err
	}
	file := &File{Picture: *picture, Premultiplied: len(primary.references["prem"]) > 0}
	for _, id := range slices.Sorted(maps.Keys(m.items)) {
		entry := m.items[id]
		if !entry.isAlpha() || !slices.Contains(entry.references["auxl"], m.primaryID) {
			continue
		}
		file.Alpha, err = m.readPicture(source, entry)
		if err != nil {
			return nil, fmt.Errorf("transparency: %w", err)
		}
		break
	}
	return file, nil
}

func findMetaBox(source ReadFunc, size int) (*metaBox, error) {
	for offset := 0; offset < size; {
		const maxHeaderSize = 16
		header := source(offset, min(maxHeaderSize, size-offset))
		c := &cursor{data: header}
		kind, bodySize := c.readBoxHeader(size - offset)
		offset += len(header) - len(c.data)
		switch {
		case c.overrun || bodySize > size-offset:
			return nil, io.ErrUnexpectedEOF
		case bodySize < 0 || kind == "meta" && bodySize > maxMetaSize:
			return nil, errLayout
		case kind == "meta":
			return parseMetaBox(source(offset, bodySize)), nil
		}
		offset += bodySize
	}
	return nil, ErrNoStillImage
}

func (entry *item) isAlpha() bool {
	return slices.ContainsFunc(entry.properties, func(b box) bool {
		urn := string(b.body)
		hasAlphaURN := strings.Contains(urn, "auxiliary:alpha") || strings.Contains(urn, "hevc:2015:auxid:1\x00")
		return b.boxType == "auxC" && hasAlphaURN
	})
}

func (m *metaBox) readPicture(source ReadFunc, entry *item) (*Picture, error) {
	p := &Picture{Properties: readProperties(entry.properties), Columns: 1}
	coded := []*item{entry}
	if entry.itemType == "grid" {
		c := &cursor{data: m.readItemData(source, entry, 12)}
		c.readBytes(2) // Skip the version and flags.
		rows := c.readUint(1) + 1
		columns := c.readUint(1) + 1
		if c.overrun {
			return nil, io.ErrUnexpectedEOF
		}
		if len(entry.references["dimg"]) != rows*columns {
			return nil, errLayout
		}
		p.Columns = columns
		coded = nil
		for _, id := range entry.references["dimg"] {
			coded = append(coded, m.getItem(id))
		}
	}
	for _, entry := range coded {
		if entry.itemType != "hvc1" && entry.itemType != "av01" {
			return nil, ErrNoStillImage
		}
		p.Tiles = append(p.Tiles, Tile{Properties: readProperties(entry.properties), meta: m, item: entry})
	}
	p.propagateColorProperties()
	return p, p.checkLayout()
}

// propagateColorProperties copies the color properties that the grid lacks from its first tile, and the grid's nclx box
// to every tile.
func (p *Picture) propagateColorProperties() {
	if p.ICC == nil {
		p.ICC = p.Tiles[0].ICC
	}
	if p.nclx == nil {
		p.nclx = p.Tiles[0].nclx
	}
	for i := range p.Tiles {
		p.Tiles[i].nclx = p.nclx
	}
}

// checkLayout requires the tiles to cover the picture with at most maxPadding extra pixels on each axis, so that the
// picture's size bounds the decoding work.
func (p *Picture) checkLayout() error {
	const maxPadding = 1024
	first := p.Tiles[0]
	rows := len(p.Tiles) / p.Columns
	coversLength := func(count, tile, size int) bool {
		return size > 0 && count*tile >= size && (count-1)*tile < size && tile <= size+maxPadding
	}
	hasDifferentSize := func(t Tile) bool { return t.Width != first.Width || t.Height != first.Height }
	coversPicture := coversLength(p.Columns, first.Width, p.Width) && coversLength(rows, first.Height, p.Height)
	if !coversPicture || slices.ContainsFunc(p.Tiles, hasDifferentSize) {
		return errLayout
	}
	return nil
}

// readItemData concatenates the extents of entry. It returns nil if one is out of bounds or their total length exceeds
// limit.
func (m *metaBox) readItemData(source ReadFunc, entry *item, limit int) []byte {
	var data []byte
	for _, e := range entry.extents {
		var part []byte
		switch {
		case e.length > limit-len(data):
			return nil
		case !entry.isInIDAT:
			part = source(e.offset, e.length)
		case e.offset+e.length <= len(m.idat):
			part = m.idat[e.offset:][:e.length]
		}
		if part == nil {
			return nil
		}
		data = append(data, part...)
	}
	return data
}
