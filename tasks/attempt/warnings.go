package attempt

import (
	"slices"

	"github.com/claudeflow/claude-flow/internal/text"
)

const maxWarnings = 20

// warningLog is the attempt's log as a checkout.Warner, which puts warnings in the outcome.
type warningLog struct{ attempt *Attempt }

func (w warningLog) Write(p []byte) (int, error) { return w.attempt.log.Write(p) }

func (w warningLog) Warn(warning string) {
	outcome := &w.attempt.outcome
	warning = text.Head(w.attempt.secrets.Mask(warning), maxErrorLength)
	if len(outcome.Warnings) < maxWarnings && !slices.Contains(outcome.Warnings, warning) {
		outcome.Warnings = append(outcome.Warnings, warning)
	}
}
