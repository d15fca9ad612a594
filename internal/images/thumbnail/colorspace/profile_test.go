package colorspace

import (
	"encoding/binary"
	"testing"

	"github.com/kovidgoyal/imaging/prism/meta/icc"
	"github.com/stretchr/testify/require"
)

func TestOversizedProfileCountsAreRejectedBeforeAllocation(t *testing.T) {
	buildProfile := func(tags uint32, tag string) []byte {
		data := binary.BigEndian.AppendUint32(make([]byte, 128), tags)
		data = binary.BigEndian.AppendUint32(append(data, "rTRC\x00\x00\x00\x90"...), uint32(len(tag)))
		return append(data, tag...)
	}
	require.True(t, hasValidProfileSizes(icc.Srgb_xyz_profile_data))
	require.True(t, hasValidProfileSizes(buildProfile(1, "curv\x00\x00\x00\x00\x00\x00\x00\x00")))
	require.False(t, hasValidProfileSizes(buildProfile(1, "curv\x00\x00\x00\x00\xff\xff\xff\xff")))
	require.False(t, hasValidProfileSizes(buildProfile(1<<31, "")))
}

func TestHDRReferenceWhiteMapsNearWhite(t *testing.T) {
	const referenceWhite = 0.58 // This PQ signal encodes 203 nits.
	toneMapPQ := func(signal float64) float64 { return encodeSRGB(applyToneMapping(decodePQ(signal))) }
	require.Zero(t, toneMapPQ(0))
	require.InDelta(t, 0.96, toneMapPQ(referenceWhite), 0.02)
	require.InDelta(t, 1, toneMapPQ(1), 1e-6)
}

func FuzzProfile(f *testing.F) {
	f.Add(icc.Srgb_xyz_profile_data)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, model := range []Model{Gray, RGB} {
			require.NotPanics(t, func() { isIdentityConversion(Space{Model: model, ICC: data}.buildSRGBConversion()) })
		}
	})
}
