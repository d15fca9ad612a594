package heif

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"

	"aftersave/internal/images/thumbnail/resample"
)

// Library is the system's libheif. It is several times faster than the built-in decoders, but corrupt data can crash
// it, so only a child process should load it.
type Library struct {
	// libheif returns errors as a small struct. Its first field, the code, is returned in the register of an int.
	newContext       func() uintptr
	freeContext      func(context uintptr)
	readFromMemory   func(context uintptr, file *byte, size uint, options uintptr) int32
	getPrimaryHandle func(context uintptr, handle *uintptr) int32
	freeHandle       func(handle uintptr)
	decodeImage      func(handle uintptr, image *uintptr, colorspace, chroma int32, options uintptr) int32
	freeImage        func(image uintptr)
	getWidth         func(image uintptr, channel int32) int32
	getHeight        func(image uintptr, channel int32) int32
	getPlane         func(image uintptr, channel int32, stride *int32) *byte
}

// LoadLibrary returns nil if libheif 1.13 or later is not installed.
func LoadLibrary() *Library {
	paths := []string{"libheif.so.1"}
	if runtime.GOOS == "darwin" {
		paths = []string{
			"/opt/homebrew/lib/libheif.1.dylib", "/usr/local/lib/libheif.1.dylib", "/opt/local/lib/libheif.1.dylib",
		}
	}
	for _, path := range paths {
		if handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL); err == nil {
			return bindFunctions(handle)
		}
	}
	return nil
}

func bindFunctions(handle uintptr) *Library {
	l := &Library{}
	var loadPlugins func(parameters uintptr) int32
	functions := map[string]any{
		"heif_init":                             &loadPlugins,
		"heif_context_alloc":                    &l.newContext,
		"heif_context_free":                     &l.freeContext,
		"heif_context_read_from_memory":         &l.readFromMemory,
		"heif_context_get_primary_image_handle": &l.getPrimaryHandle,
		"heif_image_handle_release":             &l.freeHandle,
		"heif_decode_image":                     &l.decodeImage,
		"heif_image_release":                    &l.freeImage,
		"heif_image_get_width":                  &l.getWidth,
		"heif_image_get_height":                 &l.getHeight,
		"heif_image_get_plane_readonly":         &l.getPlane,
	}
	for name, function := range functions {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return nil // Versions before 1.13 have no heif_init.
		}
		purego.RegisterFunc(function, symbol)
	}
	loadPlugins(0) // If a codec plugin fails to load, DecodeImage returns an error for that codec.
	return l
}

// DecodeImage decodes a file from Tile.BuildStandaloneFile to interleaved RGB. It returns an error if the data is
// corrupt or libheif lacks the codec.
func (l *Library) DecodeImage(file []byte) (resample.Plane, error) {
	const colorspaceRGB, chromaRGB, channelInterleaved = 1, 10, 10
	context := l.newContext()
	defer l.freeContext(context)
	var handle, image uintptr
	if l.readFromMemory(context, &file[0], uint(len(file)), 0) != 0 || l.getPrimaryHandle(context, &handle) != 0 {
		return resample.Plane{}, errors.New("libheif cannot read the file")
	}
	defer l.freeHandle(handle)
	code := l.decodeImage(handle, &image, colorspaceRGB, chromaRGB, 0)
	if code != 0 {
		return resample.Plane{}, fmt.Errorf("libheif error %d", code)
	}
	defer l.freeImage(image)

	var stride int32
	pixels := l.getPlane(image, channelInterleaved, &stride)
	width := int(l.getWidth(image, channelInterleaved))
	height := int(l.getHeight(image, channelInterleaved))
	plane := resample.NewPlane(width, height, 1, 1, 3)
	return plane.WithSamples(bytes.Clone(unsafe.Slice(pixels, int(stride)*plane.Height)), int(stride)), nil
}
