package thumbnail

import (
	"image"

	"aftersave/internal/images/thumbnail/colorspace"
	"aftersave/internal/images/thumbnail/decode"
	"aftersave/internal/images/thumbnail/limiter"
	"aftersave/internal/images/thumbnail/resample"
)

// downscalePicture resizes picture to size, applies orientation and converts the result to sRGB.
func (m *Generator) downscalePicture(
	picture decode.Picture, orientation resample.Orientation, size image.Point, reservation *limiter.Reservation,
) (frame, error) {
	f := newFrame(size, reservation)
	var err error
	switch picture.Space.Model {
	case colorspace.Gray:
		f[1].FillSamples(128)
		f[2].FillSamples(128)
		err = m.lanczosFilter.ResizePlane(reservation, picture.Planes[0], orientation, f[0])
	case colorspace.YCbCr:
		err = m.downscaleYCbCr(picture.Planes, orientation, f, reservation)
	default:
		err = m.downscaleChannels(picture, orientation, f, reservation)
	}
	if err != nil || picture.Space.Model.CountChannels() == 4 {
		return f, err
	}
	correction := m.colorTables.GetCorrection(picture.Space)
	if correction == nil {
		return f, nil
	}
	f[0].PadEdges()
	return f, processRows(reservation, f[1].Height, func(row int) { correction.ConvertRow(f, row) })
}

func (m *Generator) downscaleYCbCr(
	planes []resample.Plane, orientation resample.Orientation, f frame, reservation *limiter.Reservation,
) error {
	for c, plane := range planes {
		filter := m.lanczosFilter
		// The cheaper triangle filter has no visible effect on chroma, unless the picture is not downscaled.
		if c > 0 && planes[0].Width*planes[0].Height > f[0].Width*f[0].Height {
			filter = m.triangleFilter
		}
		if err := filter.ResizePlane(reservation, plane, orientation, f[c]); err != nil {
			return err
		}
	}
	return nil
}

// downscaleChannels resizes RGB or CMYK channels before converting them to YCbCr, so that fewer pixels are converted.
func (m *Generator) downscaleChannels(
	picture decode.Picture, orientation resample.Orientation, f frame, reservation *limiter.Reservation,
) error {
	channels := []resample.Plane{f[0]}
	for len(channels) < picture.Space.Model.CountChannels() {
		channels = append(channels, f[0].AllocateSamples(reservation.AllocateBytes))
	}
	perPlane := len(channels) / len(picture.Planes)
	for i, plane := range picture.Planes {
		outputs := channels[i*perPlane:][:perPlane]
		if err := m.lanczosFilter.ResizePlane(reservation, plane, orientation, outputs...); err != nil {
			return err
		}
	}
	var converter *colorspace.CMYKConverter
	if len(channels) == 4 {
		converter = m.colorTables.GetCMYKConverter(picture.Space)
	}
	err := processRows(reservation, f[0].Height, func(row int) {
		if converter != nil {
			converter.ConvertRow(channels, row)
		}
		colorspace.ConvertRGBToYCbCr(channels, row)
	})
	for c := 1; c < len(f) && err == nil; c++ {
		err = m.lanczosFilter.ResizePlane(reservation, channels[c], resample.Orientation{}, f[c])
	}
	return err
}

// processRows calls processRow for each index below rowCount, concurrently if cores are idle.
func processRows(reservation *limiter.Reservation, rowCount int, processRow func(row int)) error {
	const batchSize = 32
	return reservation.RunTasks((rowCount+batchSize-1)/batchSize, func(task int) error {
		for row := task * batchSize; row < min((task+1)*batchSize, rowCount); row++ {
			processRow(row)
		}
		return nil
	})
}
