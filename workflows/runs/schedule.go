package runs

import (
	"cmp"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/workflows/plan"
)

// gracePeriod is how late a scheduled time may be handled before it counts as missed.
const gracePeriod = time.Minute

// ScheduleSpec asks for a schedule. It is the input of workflow/schedule.
type ScheduleSpec struct {
	Name       string         `json:"name" min:"1" jsonschema:"One saved in .claude-flow/workflows"`
	Cron       string         `json:"cron,omitempty" max:"200" jsonschema:"Five fields, @daily or @every 90m. Empty removes it"`
	Timezone   string         `json:"timezone,omitempty" max:"100" jsonschema:"Such as Europe/Berlin (default: the daemon's)"`
	Parameters map[string]any `json:"parameters,omitempty" jsonschema:"Values for its variables"`
	Overlap    string         `json:"overlap,omitempty" enum:"skip,queue,allow" jsonschema:"If an earlier run goes on (default skip)"`
	CatchUp    *bool          `json:"catchUp,omitempty" jsonschema:"Start one run for all missed times (default true)"`
}

// Schedule starts a saved workflow at set times.
type Schedule struct {
	ScheduleSpec
	Next  []time.Time `json:"next" jsonschema:"Its next three times, in its time zone"`
	Error string      `json:"error,omitempty" jsonschema:"Why it could not start a run at its last time"`
}

// ScheduleRow is a schedule as it is stored.
type ScheduleRow struct {
	Schedule
	// Source is the workflow's file, relative to the project root.
	Source    string    `json:"source"`
	CreatedAt time.Time `json:"createdAt"`
	// Granted are the permissions of the schedule's creator, among those that a workflow can need.
	Granted []string `json:"granted,omitempty"`
	// Grant says whether the creator still has them.
	Grant auth.Grant `json:"grant,omitzero"`
	// NextAt is the first scheduled time not yet handled. Waiting is a time that is queued behind a run in progress.
	NextAt  time.Time `json:"nextAt"`
	Waiting time.Time `json:"waiting,omitzero"`
}

// NewSchedule checks a spec, and fills in its defaults.
func NewSchedule(t ScheduleSpec, source string, now time.Time) (*ScheduleRow, error) {
	t.Overlap, t.CatchUp = cmp.Or(t.Overlap, "skip"), cmp.Or(t.CatchUp, new(true))
	times, err := plan.ParseCron(t.Cron, t.Timezone, now)
	if err != nil {
		return nil, err
	}
	return &ScheduleRow{Schedule: Schedule{ScheduleSpec: t}, Source: source, CreatedAt: now, NextAt: times.Next(now)}, nil
}

// Schedules returns every schedule.
func Schedules(tx *store.Tx) ([]*ScheduleRow, error) {
	return store.Docs[ScheduleRow](tx, "SELECT doc FROM schedules ORDER BY source")
}

// ScheduleOf returns a file's schedule, or nil.
func ScheduleOf(tx *store.Tx, source string) (*ScheduleRow, error) {
	return store.First(store.Docs[ScheduleRow](tx, "SELECT doc FROM schedules WHERE source = ?", source))
}

// Save stores the schedule, in place of any other for its file.
func (s *ScheduleRow) Save(tx *store.Tx) error {
	err := tx.Exec("INSERT INTO schedules (source, doc) VALUES (?, ?) ON CONFLICT (source) DO UPDATE SET doc = excluded.doc", s.Source, store.JSON{V: s})
	return fault.Wrap(err, "cannot save the schedule of %s", s.Name)
}

// Remove deletes the schedule.
func (s *ScheduleRow) Remove(tx *store.Tx) error {
	return tx.Exec("DELETE FROM schedules WHERE source = ?", s.Source)
}

// AppendEvent appends an event about the schedule.
func (s *ScheduleRow) AppendEvent(tx *store.Tx, eventType, message string) error {
	return events.Append(tx, eventType, s.Source, eventData{Name: s.Name, Error: message})
}

// Describe returns the schedule with its next times.
func (s *ScheduleRow) Describe() *Schedule {
	described := s.Schedule
	if times, err := plan.ParseCron(s.Cron, s.Timezone, s.CreatedAt); err == nil {
		for at := s.NextAt; len(described.Next) < 3 && !at.IsZero(); at = times.Next(at) {
			described.Next = append(described.Next, at.In(times.Zone))
		}
	}
	return &described
}

// Advance handles the scheduled times up to now. It returns the time to start a run for, or the zero time, and the
// reason if it skipped one. busy says whether a run of the workflow is in progress.
func (s *ScheduleRow) Advance(now time.Time, busy bool) (slot time.Time, skipped string, err error) {
	if !busy {
		slot, s.Waiting = s.Waiting, time.Time{}
	}
	if s.NextAt.IsZero() || s.NextAt.After(now) {
		return slot, "", nil
	}
	times, err := plan.ParseCron(s.Cron, s.Timezone, s.CreatedAt)
	if err != nil {
		s.NextAt = time.Time{}
		return slot, "", err
	}
	due := s.NextAt
	missed := now.Sub(s.NextAt) > gracePeriod && times.Next(now.Add(-gracePeriod)).After(now)
	s.NextAt = times.Next(now)
	busy = busy || !slot.IsZero()
	switch {
	case missed && !*s.CatchUp:
		skipped = "no daemon was running at its time"
	case !busy || s.Overlap == "allow":
		slot = due
	case s.Overlap == "queue" && s.Waiting.IsZero():
		s.Waiting = due
	default:
		skipped = "an earlier run is still going"
	}
	return slot, skipped, nil
}
