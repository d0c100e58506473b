package taskdb

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// Secrets is what the daemon keeps about the secrets of one task. No method shows it.
type Secrets struct {
	// Fingerprints are those of the secrets that the task has been given, or that its attempts have found.
	Fingerprints []secret.Fingerprint `json:"fingerprints,omitempty"`
	// Suspects are the digests of the secrets for which its work was last rejected.
	Suspects []string `json:"suspects,omitempty"`
	// Input and Output are those of a workflow's command before masking, where that changed them.
	Input  json.RawMessage `json:"input,omitempty"`
	Output *tasks.Output   `json:"output,omitempty"`
}

// Add adds the fingerprints that s lacks.
func (s *Secrets) Add(fingerprints []secret.Fingerprint) {
	for _, f := range fingerprints {
		if !slices.Contains(s.Fingerprints, f) {
			s.Fingerprints = append(slices.Clip(s.Fingerprints), f)
		}
	}
}

// WithSecrets returns known, which may be nil, with the task's own secrets added.
func (r *Row) WithSecrets(known *secret.Set) *secret.Set {
	return known.With(secret.FromEnv(proc.AppendEnv(nil, r.Env)), r.Secrets.Fingerprints...)
}

// Named is how a message names the task: by its title, and then its id.
func (r *Row) Named() string { return fmt.Sprintf("%q (%s)", r.MaskedLabel(), r.ID) }

// MaskedLabel returns the task's title without its secrets. It masks before the label is cut short, which could split one.
func (r *Row) MaskedLabel() string {
	secrets := r.WithSecrets(nil)
	return tasks.Task{Name: secrets.Mask(r.Name), Description: secrets.Mask(text.FirstLine(r.Description, 16<<10)), Command: r.Command}.Label()
}

// allowedPrefix begins the counter of each value that the user has said is no secret.
const allowedPrefix = "notSecret."

// Allow records that the values with some digests are no secrets, for every task of the project.
func Allow(tx *store.Tx, digests []string) error {
	for _, digest := range digests {
		if err := store.AddToCounter(tx, allowedPrefix+digest, 1); err != nil {
			return fault.Wrap(err, "cannot record that a value is no secret")
		}
	}
	return nil
}

// Allowed returns all the digests that Allow was given.
func Allowed(tx *store.Tx) ([]string, error) {
	counters, err := store.Counters(tx, allowedPrefix)
	return slices.Collect(maps.Keys(counters)), fault.Wrap(err, "cannot read which values are no secrets")
}
