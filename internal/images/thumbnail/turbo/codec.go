package turbo

import (
	"bytes"

	"aftersave/internal/images/thumbnail/resample"
)

// These values are defined in turbojpeg.h.
const (
	sampling420      = 2
	formatRGB        = 0
	formatCMYK       = 11
	noRealloc        = 1024
	accurateDCT      = 4096
	cmykChannelCount = 4
)

// DecodePlanes decodes the one or three components of jpeg into the allocated planes, without upsampling or color
// conversion. The size of planes[0] selects the DCT scale.
func (l *Library) DecodePlanes(jpeg []byte, planes []resample.Plane) error {
	pointers, strides := getPlanePointers(planes)
	return l.runOperation(l.initDecompress, func(handle uintptr) int32 {
		return l.decompressPlanes(
			handle, &jpeg[0], uint(len(jpeg)), pointers, int32(planes[0].Width), strides, int32(planes[0].Height),
			accurateDCT,
		)
	})
}

// DecodePixels decodes a JPEG with any subsampling to RGB, or to inverted CMYK if pixels has four channels. The size of
// pixels selects the DCT scale.
func (l *Library) DecodePixels(jpeg []byte, pixels resample.Plane) error {
	format := int32(formatRGB)
	if pixels.Channels == cmykChannelCount {
		format = formatCMYK
	}
	return l.runOperation(l.initDecompress, func(handle uintptr) int32 {
		return l.decompressPixels(
			handle, &jpeg[0], uint(len(jpeg)), &pixels.Pix[0], int32(pixels.Width), int32(pixels.Stride),
			int32(pixels.Height), format, accurateDCT,
		)
	})
}

// ComputeEncodeBufferSize returns the size of EncodePlanes' scratch buffer: TurboJPEG's upper bound for 4:2:0.
func ComputeEncodeBufferSize(width, height int) int {
	return 3*(width+15)*(height+15) + 2048
}

// EncodePlanes encodes padded 4:2:0 planes as a JPEG. The result does not alias scratch.
func (l *Library) EncodePlanes(planes [3]resample.Plane, quality int, scratch []byte) ([]byte, error) {
	width := planes[0].Width
	height := planes[0].Height
	scratch = scratch[:ComputeEncodeBufferSize(width, height)]
	pointers, strides := getPlanePointers(planes[:])
	out := &scratch[0]
	size := uint(len(scratch))
	err := l.runOperation(l.initCompress, func(handle uintptr) int32 {
		return l.compressPlanes(
			handle, pointers, int32(width), strides, int32(height), sampling420, &out, &size, int32(quality),
			noRealloc|accurateDCT,
		)
	})
	if err != nil {
		return nil, err
	}
	return bytes.Clone(scratch[:size]), nil
}

func getPlanePointers(planes []resample.Plane) (*[3]*byte, *[3]int32) {
	var pointers [3]*byte
	var strides [3]int32
	for i, plane := range planes {
		pointers[i] = &plane.Pix[0]
		strides[i] = int32(plane.Stride)
	}
	return &pointers, &strides
}
