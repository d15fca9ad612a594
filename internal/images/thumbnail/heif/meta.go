package heif

// item is one entry of the meta box: a coded image, a grid of coded images, or metadata.
type item struct {
	itemType   string
	properties []box
	// isInIDAT is true if the extent offsets are relative to the idat box instead of the file.
	isInIDAT   bool
	extents    []extent
	references map[string][]int
}

type extent struct{ offset, length int }

// metaBox is the parsed meta box, which lists the items of the file.
type metaBox struct {
	primaryID int
	items     map[int]*item
	idat      []byte
}

const (
	maxExtents = 1 << 16
	maxItems   = 1 << 14
)

func parseMetaBox(body []byte) *metaBox {
	m := &metaBox{items: map[int]*item{}}
	c := &cursor{data: body}
	c.readVersionAndFlags()
	for _, b := range c.readBoxes() {
		c := b.newCursor()
		switch b.boxType {
		case "pitm":
			version, _ := c.readVersionAndFlags()
			m.primaryID = c.readID(version > 0)
		case "iinf":
			m.readItemTypes(c)
		case "iloc":
			m.readLocations(c)
		case "iref":
			m.readReferences(c)
		case "iprp":
			m.readProperties(c)
		case "idat":
			m.idat = b.body
		}
	}
	return m
}

// getItem returns the item with that id, and creates an empty one if it does not exist. Items beyond maxItems are not
// stored.
func (m *metaBox) getItem(id int) *item {
	entry := m.items[id]
	if entry == nil {
		entry = &item{references: map[string][]int{}}
		if len(m.items) < maxItems {
			m.items[id] = entry
		}
	}
	return entry
}

func (m *metaBox) readItemTypes(c *cursor) {
	version, _ := c.readVersionAndFlags()
	c.readID(version > 0) // Skip the entry count.
	for _, entry := range c.readBoxes() {
		c := entry.newCursor()
		version, _ := c.readVersionAndFlags()
		entry := m.getItem(c.readID(version > 2))
		c.readBytes(2) // Skip the protection index.
		entry.itemType = string(c.readBytes(4))
	}
}

func (m *metaBox) readLocations(c *cursor) {
	version, _ := c.readVersionAndFlags()
	sizes := c.readUint(2)
	offsetSize := sizes >> 12
	lengthSize := sizes >> 8 & 15
	baseSize := sizes >> 4 & 15
	indexSize := sizes & 15
	if version == 0 {
		indexSize = 0
	}
	extents := 0
	for range c.iterateEntries(c.readID(version > 1)) {
		entry := m.getItem(c.readID(version > 1))
		entry.isInIDAT = version > 0 && c.readUint(2)&15 == 1
		c.readBytes(2) // Skip the data reference index.
		base := c.readUint(baseSize)
		for range c.iterateEntries(min(c.readUint(2), maxExtents-extents)) {
			c.readBytes(indexSize)
			offset := base + c.readUint(offsetSize)
			length := c.readUint(lengthSize)
			entry.extents = append(entry.extents, extent{offset: offset, length: length})
			extents++
		}
	}
}

func (m *metaBox) readReferences(c *cursor) {
	version, _ := c.readVersionAndFlags()
	for _, reference := range c.readBoxes() {
		c := reference.newCursor()
		from := m.getItem(c.readID(version > 0))
		for range c.iterateEntries(c.readUint(2)) {
			from.references[reference.boxType] = append(from.references[reference.boxType], c.readID(version > 0))
		}
	}
}

// readProperties accepts any number of ipma boxes. The standard allows one, but some encoders write one per item.
func (m *metaBox) readProperties(c *cursor) {
	const maxPropertiesPerItem = 32
	var properties []box
	for _, b := range c.readBoxes() {
		c := b.newCursor()
		switch b.boxType {
		case "ipco":
			properties = c.readBoxes()
		case "ipma":
			version, flags := c.readVersionAndFlags()
			size := 1 + flags&1
			for range c.iterateEntries(c.readUint(4)) {
				entry := m.getItem(c.readID(version > 0))
				for range c.iterateEntries(c.readUint(1)) {
					// The most significant bit is the "essential" flag, and is not part of the index.
					index := c.readUint(size) &^ (1 << (8*size - 1))
					if index >= 1 && index <= len(properties) && len(entry.properties) < maxPropertiesPerItem {
						entry.properties = append(entry.properties, properties[index-1])
					}
				}
			}
		}
	}
}
