package database

import (
	"context"
	"fmt"
	"math"
	"time"
)

// Time is an instant on the database's clock, in microseconds since the Unix epoch.
type Time int64

// Add returns t plus d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns the duration from earlier to t.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Microsecond }

// UTC converts t to a time.Time.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// MarshalText formats t in RFC 3339.
func (t Time) MarshalText() ([]byte, error) { return t.UTC().MarshalText() }

// UnmarshalText parses an RFC 3339 timestamp.
func (t *Time) UnmarshalText(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalText(text)
	*t = Time(parsed.UnixMicro())
	return err
}

// clockReading pairs the server's time with the local monotonic clock.
type clockReading struct {
	serverTime Time
	localTime  time.Time
}

// Now returns the database's time without a round trip, so that machines whose clocks differ
// compute the same leases and delays.
func (db *DB) Now() Time {
	if reading := db.clock.Load(); reading != nil {
		return reading.serverTime.Add(time.Since(reading.localTime))
	}
	return Time(time.Now().UnixMicro())
}

// synchronizeClock reads the server's time three times, and keeps the reading with the shortest round trip.
// The error of that reading is at most half of its round trip.
func (db *DB) synchronizeClock(ctx context.Context) error {
	const query = "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
	shortestRoundTrip := time.Duration(math.MaxInt64)
	var best clockReading
	for range 3 {
		var serverTime Time
		sendTime := time.Now()
		if err := db.GetContext(ctx, &serverTime, query); err != nil {
			return fmt.Errorf("read the server's clock: %w", err)
		}
		roundTrip := time.Since(sendTime)
		if roundTrip < shortestRoundTrip {
			shortestRoundTrip = roundTrip
			best = clockReading{serverTime: serverTime, localTime: sendTime.Add(roundTrip / 2)}
		}
	}
	if previous := db.clock.Load(); previous != nil {
		drift := best.serverTime.Sub(previous.serverTime) - best.localTime.Sub(previous.localTime)
		// A drift within the measurement error would add jitter, not accuracy.
		if drift.Abs() <= shortestRoundTrip/2 {
			return nil
		}
	}
	db.clock.Store(&best)
	return nil
}
