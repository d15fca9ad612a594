// Package latency measures and diagnoses job delay. It writes each job's log lines, records delays in histograms,
// and derives a diagnosis from either.
package latency

import (
	"io"
	"strconv"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/buffer"
	"go.uber.org/zap/zapcore"
)

// NewLogger returns a logger in the format "json" or "console". Sampling is disabled, because LogReader needs
// every job line. A LineWriter writes the lines to out within a few milliseconds; call flush before the process
// exits.
func NewLogger(format string, out io.Writer) (log *zap.Logger, flush func()) {
	config := zapcore.EncoderConfig{
		LevelKey:       "level",
		TimeKey:        "ts",
		MessageKey:     "msg",
		EncodeLevel:    zapcore.LowercaseLevelEncoder,
		EncodeTime:     encodeTime,
		EncodeDuration: zapcore.StringDurationEncoder,
	}
	encoder := zapcore.NewJSONEncoder(config)
	if format == "console" {
		encoder = oneLineConsole{zapcore.NewConsoleEncoder(config)}
	}
	writer := NewLineWriter(out)
	writer.encodeDropReport = func(lineCount int64) []byte { return encodeDropReport(encoder, lineCount) }
	core := zapcore.NewCore(encoder, zapcore.AddSync(writer), zap.InfoLevel)
	return zap.New(bufferedCore{core, writer}), writer.Flush
}

const droppedMessage = "log lines were dropped"

func encodeDropReport(encoder zapcore.Encoder, lineCount int64) []byte {
	entry := zapcore.Entry{Level: zap.WarnLevel, Time: time.Now(), Message: droppedMessage}
	// EncodeEntry fails only for reflected fields.
	line, _ := encoder.EncodeEntry(entry, []zapcore.Field{zap.Int64("dropped_lines", lineCount)})
	return line.Bytes()
}

// bufferedCore gives a Recorder access to the writer behind its logger.
type bufferedCore struct {
	zapcore.Core
	writer *LineWriter
}

// countDroppedLines returns 0 for a logger that NewLogger did not create.
func countDroppedLines(log *zap.Logger) int64 {
	core, isBuffered := log.Core().(bufferedCore)
	if !isBuffered {
		return 0
	}
	return core.writer.getDroppedCount()
}

// encodeTime writes UTC with milliseconds. It formats whole seconds through the
// standard library's fast path for RFC 3339, which a custom layout would miss.
func encodeTime(t time.Time, to zapcore.PrimitiveArrayEncoder) {
	text := t.UTC().AppendFormat(make([]byte, 0, 24), time.RFC3339)
	ms := t.Nanosecond() / 1e6
	to.AppendByteString(append(text[:len(text)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z'))
}

// oneLineConsole escapes the message, which zap's console encoder writes unescaped. Libraries include text from
// remote servers in messages, and that text may contain a newline.
type oneLineConsole struct{ zapcore.Encoder }

func (c oneLineConsole) Clone() zapcore.Encoder { return oneLineConsole{c.Encoder.Clone()} }

func (c oneLineConsole) EncodeEntry(entry zapcore.Entry, fields []zapcore.Field) (*buffer.Buffer, error) {
	quoted := strconv.Quote(entry.Message)
	entry.Message = quoted[1 : len(quoted)-1]
	return c.Encoder.EncodeEntry(entry, fields)
}
