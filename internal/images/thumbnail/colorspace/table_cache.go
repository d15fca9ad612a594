package colorspace

import (
	"crypto/sha256"
	"sync"
)

// maxCachedTables exceeds the number of profiles in a typical catalog. A cache is cleared when it is full.
const maxCachedTables = 8

// TableCache builds and caches the lookup tables of each color space on first use. The zero value is ready to use.
type TableCache struct {
	corrections    spaceCache[Correction]
	cmykConverters spaceCache[CMYKConverter]
}

// GetCorrection returns the correction for a space of one or three channels, or nil if space is equivalent to sRGB.
func (t *TableCache) GetCorrection(space Space) *Correction {
	if len(space.ICC) == 0 && space.CodePoints == (CodePoints{}) && space.Calibration == (Calibration{}) {
		return nil
	}
	return t.corrections.getOrBuild(space, newCorrection)
}

// GetCMYKConverter returns the converter for a space of four channels.
func (t *TableCache) GetCMYKConverter(space Space) *CMYKConverter {
	return t.cmykConverters.getOrBuild(space, newCMYKConverter)
}

type spaceKey struct {
	model       Model
	profile     [sha256.Size]byte
	code        CodePoints
	calibration Calibration
}

type spaceCache[T any] struct {
	mu     sync.Mutex
	tables map[spaceKey]func() *T
}

func (m *spaceCache[T]) getOrBuild(space Space, build func(Space) *T) *T {
	key := spaceKey{
		model:       space.Model,
		profile:     sha256.Sum256(space.ICC),
		code:        space.CodePoints,
		calibration: space.Calibration,
	}
	m.mu.Lock()
	table, known := m.tables[key]
	if !known {
		if m.tables == nil || len(m.tables) == maxCachedTables {
			m.tables = map[spaceKey]func() *T{}
		}
		table = sync.OnceValue(func() *T { return build(space) })
		m.tables[key] = table
	}
	m.mu.Unlock()
	return table()
}
