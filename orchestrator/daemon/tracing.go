package daemon

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/otlp"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/orchestrator/tracing"
)

// startTracing exports traces if the daemon's own environment names a collector. The project's .env is not read, since its OTEL_
// variables are for the project's code. A mistake in them is only a warning, since other programs may share them.
func (d *Daemon) startTracing(context.Context) error {
	config, err := otlp.ConfigFromEnv(d.sources.Environ, map[string]string{"service.name": "claude-flow", "service.version": version.String()})
	if err != nil {
		warning := "no traces are sent: " + err.Error()
		d.log.Warn(warning)
		d.startWarnings = append(d.startWarnings, warning)
	} else if config != nil {
		exporter := otlp.NewExporter(*config, d.log)
		d.onClose(exporter.Close)
		d.db.Observer = func(observed any) { exporter.Export(tracing.Spans(observed)...) }
	}
	return nil
}
