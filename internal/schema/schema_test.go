package schema_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

type input struct {
	Name    string            `json:"name" min:"1" max:"5"`
	Level   string            `json:"level,omitempty" enum:"low,very-high"`
	Count   int               `json:"maxCount,omitempty" min:"1" max:"10"`
	On      *bool             `json:"on,omitempty"`
	Tags    []string          `json:"tags,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Data    json.RawMessage   `json:"data,omitempty"`
	Timeout schema.Duration   `json:"timeout,omitempty"`
	At      time.Time         `json:"at,omitzero"`
}

var shape = schema.Must(schema.Input[input]())

func TestEveryProblemIsReportedWithTheRightForm(t *testing.T) {
	_, err := schema.CheckParams(shape, json.RawMessage(
		`{"level":"x","maxCount":"5","on":1,"tags":["a",2],"env":{"A":{}},"data":"{}","timeout":"soon","at":"today","extra":1}`))
	testkit.Equal(t, fault.From(err).Problems, []string{
		"Missing required field: name",
		`at must be an RFC 3339 time such as "2026-01-31T09:00:00Z", not the text "today"`,
		`data must be an object such as {"key": "value"}, not the text "{}"`,
		`env.A must be text such as "abc", not {}`,
		`level must be one of ["low","very-high"], not the text "x"`,
		`maxCount must be a whole number such as 5, not the text "5"`,
		"on must be true or false, not 1",
		`tags[1] must be text such as "abc", not 2`,
		`timeout must be a duration such as "90s", "5m" or "7d", or a number of milliseconds, not the text "soon"`,
		"Unknown field: extra",
	})
	for params, want := range map[string]string{
		`{"name":"  "}`: "name must not be empty", `{"name":"abcdef"}`: "the limit is 5", `[]`: "must be an object",
		`{"name":"a","maxCount":11}`: "at most 10", `{"name":"a","maxCount":1.5}`: "whole number", `{"Name":"a"}`: "Unknown field: Name",
	} {
		_, err := schema.CheckParams(shape, json.RawMessage(params))
		testkit.Fails(t, err, want)
	}
}

func TestNullIsAbsentExceptInTheUsersOwnData(t *testing.T) {
	got, err := schema.CheckParams(shape, json.RawMessage(`{"name":"a","maxCount":7.0,"tags":null,"_meta":{},"data":{"x":null,"n":12345678901234567890}}`))
	testkit.OK(t, err)
	testkit.Equal(t, string(got), `{"data":{"n":12345678901234567890,"x":null},"maxCount":7,"name":"a"}`)
}

func TestCoerceReadsWhatPeopleType(t *testing.T) {
	value, err := schema.Parse([]byte(`{"NAME":12,"level":"Very_High","max_count":" 3","on":"Yes","tags":"one","env":{"keep_Case":true}}`))
	testkit.OK(t, err)
	value = schema.Coerce(shape, value)
	testkit.OK(t, schema.Check(shape, value).Err())
	var got input
	testkit.OK(t, schema.Convert(value, &got))
	testkit.Equal(t, got, input{Name: "12", Level: "very-high", Count: 3, On: new(true), Tags: []string{"one"}, Env: map[string]string{"keep_Case": "true"}})

	twice := schema.Coerce(shape, map[string]any{"name": "a", "Name": "b"})
	testkit.Fails(t, schema.Check(shape, twice).Err(), "Unknown field: Name")
}

func TestDurations(t *testing.T) {
	for written, want := range map[string]time.Duration{
		`1500`: 1500 * time.Millisecond, `"1500"`: 1500 * time.Millisecond, `"90s"`: 90 * time.Second,
		`"7d"`: 7 * 24 * time.Hour, `"1d 12H"`: 36 * time.Hour, `"0.5d"`: 12 * time.Hour,
	} {
		var d schema.Duration
		testkit.OK(t, json.Unmarshal([]byte(written), &d))
		testkit.Equal(t, d.Std(), want)
	}
	for _, written := range []string{`-1`, `"-5s"`, `"NaN"`, `"inf"`, `1e30`, `""`, `"d"`, `"5 minutes"`, `true`} {
		testkit.Fails(t, json.Unmarshal([]byte(written), new(schema.Duration)), "duration")
	}
}
