// Package logging builds the logger of a daemon or a worker. An attempt's output is in package tasks/logs.
//
// Each entry is masked as it is written, using the current settings, so callers need not filter out secrets.
package logging

import (
	"io"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/claudeflow/claude-flow/internal/config"
)

// New returns a logger that masks the settings' secrets, and its adjustable level.
func New(out io.Writer, settings *config.Live) (*zap.Logger, zap.AtomicLevel) {
	format := zap.NewProductionEncoderConfig()
	format.EncodeDuration = zapcore.StringDurationEncoder
	format.EncodeTime = func(t time.Time, e zapcore.PrimitiveArrayEncoder) {
		e.AppendString(t.UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	encoder := zapcore.NewConsoleEncoder(format)
	if settings.Get().Logging.Format == "json" {
		encoder = zapcore.NewJSONEncoder(format)
	}
	level, _ := zap.ParseAtomicLevel(settings.Get().Logging.Level) // it is one of the schema's choices
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(masked{out, settings})), level)), level
}

// masked is a writer that masks secrets. It relies on zap writing a whole entry at a time.
type masked struct {
	out      io.Writer
	settings *config.Live
}

func (m masked) Write(entry []byte) (int, error) {
	_, err := io.WriteString(m.out, m.settings.Get().Mask(string(entry)))
	return len(entry), err
}
