package decode

import (
	"bytes"
	"errors"
	"io"

	"github.com/kovidgoyal/imaging/jpeg"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
	"aftersave/internal/images/thumbnail/turbo"
)

// turboMaxSide is libjpeg's maximum width and height, slightly below the format's limit of 65535.
const turboMaxSide = 65500

func (f *jpegFile) usesTurbo(settings Settings) bool {
	return settings.Turbo != nil && max(f.width, f.height) <= turboMaxSide
}

// chooseScaleDenominator returns the factor, 1, 2, 4 or 8, by which libjpeg-turbo downscales while decoding. DCT
// scaling has poor anti-aliasing, so the result must be at least 1.5 times side. Scales between the powers of two have
// no SIMD implementation, and are slower than the next larger scale.
func (f *jpegFile) chooseScaleDenominator(side int) int {
	// Below this size, different scales can give the same output size, from which TurboJPEG infers the scale.
	const minTargetSide = 64
	denominator := 8
	for denominator > 1 && 2*max(f.width, f.height) < 3*max(side, minTargetSide)*denominator {
		denominator /= 2
	}
	return denominator
}

// isPlanar reports whether TurboJPEG can decode the components to planes, without upsampling or color conversion.
func (f *jpegFile) isPlanar() bool {
	first := f.components[0]
	for _, c := range f.components[1:] {
		if c.horizontalFactor != 1 || c.verticalFactor != 1 {
			return false
		}
	}
	horizontal := first.horizontalFactor
	vertical := first.verticalFactor
	hasSupportedSampling := horizontal <= 2 && vertical <= 2 || horizontal == 4 && vertical == 1
	isSubsampledRGB := f.space.Model == colorspace.RGB && horizontal*vertical != 1
	return len(f.components) < 4 && hasSupportedSampling && !isSubsampledRGB
}

// buildPlaneLayout returns the unallocated planes for libjpeg-turbo's output at a scale of 1/denominator.
func (f *jpegFile) buildPlaneLayout(denominator int) []resample.Plane {
	newPlane := func(stepX, stepY, channels int) resample.Plane {
		return resample.NewPlane(f.width, f.height, denominator*stepX, denominator*stepY, channels)
	}
	switch {
	case !f.isPlanar():
		return []resample.Plane{newPlane(1, 1, len(f.components))}
	case len(f.components) == 1:
		return []resample.Plane{newPlane(1, 1, 1)}
	default:
		chroma := newPlane(f.components[0].horizontalFactor, f.components[0].verticalFactor, 1)
		return []resample.Plane{newPlane(1, 1, 1), chroma, chroma}
	}
}

// countSamples returns the number of samples in all components at full scale, padded to whole MCUs.
func (f *jpegFile) countSamples() int {
	blocksPerMCU := 0
	maxHorizontalFactor := 1
	maxVerticalFactor := 1
	for _, component := range f.components {
		blocksPerMCU += component.horizontalFactor * component.verticalFactor
		maxHorizontalFactor = max(maxHorizontalFactor, component.horizontalFactor)
		maxVerticalFactor = max(maxVerticalFactor, component.verticalFactor)
	}
	mcuCount := divideRoundingUp(f.width, 8*maxHorizontalFactor) * divideRoundingUp(f.height, 8*maxVerticalFactor)
	return 64 * blocksPerMCU * mcuCount
}

func (f *jpegFile) estimateMemory(settings Settings) limiter.MemoryEstimate {
	estimate := limiter.MemoryEstimate{Arena: f.source.size + len(f.tables)}
	if !f.usesTurbo(settings) {
		estimate.Heap = f.countSamples()
		if !f.isPlanar() {
			estimate.Heap = 2 * len(f.components) * f.width * f.height
		}
		if f.hasMultipleScans() {
			estimate.Heap += 4 * f.countSamples()
		}
		return estimate
	}
	for _, plane := range f.buildPlaneLayout(f.chooseScaleDenominator(settings.TargetSide)) {
		estimate.Arena += plane.Width * plane.Height * plane.Channels
	}
	if f.hasMultipleScans() {
		estimate.External = 2 * f.countSamples()
	} else if f.restartInterval > 0 {
		estimate.Arena += f.source.size
	}
	return estimate
}

func (f *jpegFile) decodePixels(settings Settings, reservation *limiter.Reservation) (picture Picture, err error) {
	withTurbo := f.usesTurbo(settings)
	stream, err := f.loadStream(reservation.AllocateBytes, !withTurbo)
	if err != nil {
		return Picture{}, err
	}
	if withTurbo {
		picture, err = f.decodeWithTurbo(settings, stream, reservation)
	} else {
		picture, err = f.decodeWithGo(stream)
	}
	switch {
	case errors.Is(err, turbo.ErrExtraneousBytes) && stream.end > 0:
		return picture, nil
	case err != nil && stream.end == 0 && !errors.Is(err, turbo.ErrOutOfMemory):
		return picture, io.ErrUnexpectedEOF
	}
	return picture, err
}

func (f *jpegFile) decodeWithTurbo(
	settings Settings, stream jpegStream, reservation *limiter.Reservation,
) (Picture, error) {
	denominator := f.chooseScaleDenominator(settings.TargetSide)
	picture := Picture{Planes: f.buildPlaneLayout(denominator), Space: f.space}
	for i, plane := range picture.Planes {
		picture.Planes[i] = plane.AllocateSamples(reservation.AllocateBytes)
	}
	if !f.isPlanar() {
		if len(f.components) == 3 {
			picture.Space.Model = colorspace.RGB
		}
		return picture, settings.Turbo.DecodePixels(stream.data, picture.Planes[0])
	}
	strips := f.splitIntoStrips(stream)
	if len(strips) > 1 && reservation.HasIdleCore() {
		err := reservation.RunTasks(len(strips), func(i int) error {
			stripFile := f.buildStripFile(strips[i], stream, reservation)
			return settings.Turbo.DecodePlanes(stripFile, picture.cropRegion(strips[i].bounds).Planes)
		})
		// After an error in a strip, decode the whole file: the decoder may be able to resynchronize there.
		if err == nil {
			return picture, nil
		}
	}
	return picture, settings.Turbo.DecodePlanes(stream.data, picture.Planes)
}

// decodeWithGo uses a fork of image/jpeg that supports more subsampling ratios.
func (f *jpegFile) decodeWithGo(stream jpegStream) (Picture, error) {
	img, err := jpeg.Decode(bytes.NewReader(stream.data))
	// The decoder miscounts restart intervals in the scans of a subsampled progressive image.
	isSubsampled := f.components[0].horizontalFactor*f.components[0].verticalFactor > 1
	miscountsRestarts := f.hasMultipleScans() && f.restartInterval > 0 && isSubsampled
	_, isUnsupported := errors.AsType[jpeg.UnsupportedError](err)
	if isUnsupported || err != nil && miscountsRestarts {
		return Picture{}, ErrTurboRequired
	}
	if err != nil {
		return Picture{}, err
	}
	picture := convertImage(img, f.space)
	if f.space.Model == colorspace.RGB {
		picture.Space.Model = colorspace.RGB
	}
	return picture, nil
}
