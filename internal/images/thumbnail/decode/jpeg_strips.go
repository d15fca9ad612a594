package decode

import (
	"image"

	"aftersave/internal/images/thumbnail/limiter"
)

// jpegStrip is a range of MCU rows that starts at a restart marker, and can therefore be decoded independently.
type jpegStrip struct {
	bounds image.Rectangle
	// firstInterval and lastInterval are the inclusive indexes of the strip's restart intervals.
	firstInterval, lastInterval int
}

// splitIntoStrips divides a planar JPEG for parallel decoding. It returns nil if the file has multiple scans or lacks
// the expected restart markers.
func (f *jpegFile) splitIntoStrips(stream jpegStream) []jpegStrip {
	// Using more strips than cores balances the load when some regions take longer to decode.
	const targetStripCount = 12
	rowHeight := 8 * f.components[0].verticalFactor
	mcusPerRow := divideRoundingUp(f.width, 8*f.components[0].horizontalFactor)
	rows := divideRoundingUp(f.height, rowHeight)
	if f.restartInterval == 0 || f.hasMultipleScans() {
		return nil
	}
	if len(stream.restarts)+1 != divideRoundingUp(mcusPerRow*rows, f.restartInterval) {
		return nil
	}
	var strips []jpegStrip
	for top, row := 0, 1; row <= rows; row++ {
		// The last strip needs two MCU rows: with one, its height might not identify the DCT scale.
		hasEnoughRows := row-top >= max(rows/targetStripCount, 2) && rows-row >= 2
		endsAtRestart := row*mcusPerRow%f.restartInterval == 0
		if row == rows || hasEnoughRows && endsAtRestart {
			strips = append(strips, jpegStrip{
				bounds:        image.Rect(0, top*rowHeight, f.width, min(row*rowHeight, f.height)),
				firstInterval: top * mcusPerRow / f.restartInterval,
				lastInterval:  divideRoundingUp(row*mcusPerRow, f.restartInterval) - 1,
			})
			top = row
		}
	}
	return strips
}

// buildStripFile returns strip as a complete JPEG, with its restart markers renumbered from 0.
func (f *jpegFile) buildStripFile(strip jpegStrip, stream jpegStream, reservation *limiter.Reservation) []byte {
	start := stream.dataStart
	end := len(stream.data)
	if strip.firstInterval > 0 {
		start = int(stream.restarts[strip.firstInterval-1])
	}
	if strip.lastInterval < len(stream.restarts) {
		end = int(stream.restarts[strip.lastInterval])
	}
	header := f.buildHeader(strip.bounds.Dy(), false)
	data := reservation.AllocateBytes(len(header) + end - start)
	copy(data, header)
	coded := data[len(header):]
	copy(coded, stream.data[start:end])
	for i, after := range stream.restarts[strip.firstInterval:strip.lastInterval] {
		coded[int(after)-start-1] = markerFirstRestart + byte(i%8)
	}
	coded[len(coded)-1] = markerEnd
	return data
}
