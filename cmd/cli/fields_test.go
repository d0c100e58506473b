package cli

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

type sampleInput struct {
	ID       string            `json:"id" jsonschema:"An argument"`
	MaxTries int               `json:"maxTries,omitempty" min:"1" max:"9" jsonschema:"How many"`
	Share    *float64          `json:"share" jsonschema:"A part"`
	Merge    *bool             `json:"merge" jsonschema:"Land it"`
	Mode     string            `json:"mode" enum:"fast,slow" jsonschema:"The speed"`
	Tags     []string          `json:"tags" jsonschema:"Labels"`
	Env      map[string]string `json:"env" jsonschema:"Variables"`
	Input    json.RawMessage   `json:"input" jsonschema:"Data"`
	Timeout  schema.Duration   `json:"timeout" jsonschema:"How long"`
	TTL      schema.Duration   `json:"ttl" jsonschema:"How long to keep it"`
	Since    time.Time         `json:"since" jsonschema:"From when"`
	Budget   tasks.Budget      `json:"budget" jsonschema:"The limit"`
}

func commandFor(in *sampleInput) *cobra.Command {
	command := &cobra.Command{}
	bindFields(command, in, "id")
	return command
}

func TestFlagsSetFields(t *testing.T) {
	for _, c := range []struct {
		args []string
		want sampleInput
	}{
		{[]string{"--max-tries=9", "--share=0"}, sampleInput{MaxTries: 9, Share: new(0.0)}},
		{[]string{"--merge"}, sampleInput{Merge: new(true)}},
		{[]string{"--merge=false", "--mode=slow"}, sampleInput{Merge: new(false), Mode: "slow"}},
		{[]string{"--tags=a,b", "--tags=c"}, sampleInput{Tags: []string{"a,b", "c"}}},
		{[]string{"--env=A=1=2", "--env=B="}, sampleInput{Env: map[string]string{"A": "1=2", "B": ""}}},
		{[]string{"--input=@" + testkit.Write(t, t.TempDir(), "in.json", "[1]")}, sampleInput{Input: json.RawMessage("[1]")}},
		{[]string{"--timeout=90s", "--budget=$2.50"}, sampleInput{Timeout: schema.Duration(90 * time.Second), Budget: tasks.Budget{USD: 2.5}}},
		{[]string{"--since=2026-01-31T09:00:00Z"}, sampleInput{Since: time.Date(2026, 1, 31, 9, 0, 0, 0, time.UTC)}},
		{[]string{"--timeout=60000", "--ttl=0"}, sampleInput{Timeout: schema.Duration(time.Minute)}},
		{[]string{"--since=2026-01-31"}, sampleInput{Since: time.Date(2026, 1, 31, 0, 0, 0, 0, time.Local)}},
	} {
		var got sampleInput
		testkit.OK(t, commandFor(&got).ParseFlags(c.args))
		testkit.Equal(t, got, c.want)
	}
}

func TestWrongFlagValuesAreExplained(t *testing.T) {
	for arg, message := range map[string]string{
		"--id=x":          "unknown flag",
		"--max-tries=0":   "at least 1",
		"--max-tries=10":  "at most 9",
		"--max-tries=1.5": "whole if it is a count",
		"--share=NaN":     "must be a number",
		"--merge=maybe":   "true or false",
		"--mode=medium":   "one of fast, slow",
		"--env=A":         "name=value",
		"--input={":       "not JSON",
		"--since=Monday":  "2026-01-31",
		"--timeout=600":   `a bare number is milliseconds; give 600 a unit, as in "600s"`,
		"--ttl=30":        "--ttl is only 30ms",
		"--ttl=31536000":  "--ttl is only 8h45m36s",
		"--budget=lots":   "must be dollars",
	} {
		testkit.Fails(t, commandFor(&sampleInput{}).ParseFlags([]string{arg}), message)
	}
}

func TestHelpComesFromTheFields(t *testing.T) {
	help := commandFor(&sampleInput{MaxTries: 3}).Flags().FlagUsages()
	testkit.Has(t, help, "--max-tries number", "how many (default 3)", "the speed: fast, slow", "labels (repeatable)", "--env name=value", "--budget dollars")
}
