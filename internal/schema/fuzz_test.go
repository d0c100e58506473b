package schema_test

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

type nested struct {
	input
	ID     schema.Scalar `json:"id,omitempty"`
	Share  float64       `json:"share,omitempty" min:"0"`
	Others []input       `json:"others,omitempty" max:"3"`
}

// FuzzCheck checks that whatever passes the checker decodes into its Go type, within the bounds that the type declares.
func FuzzCheck(f *testing.F) {
	for _, params := range []string{
		`{"name":"a","level":"low","maxCount":7.0,"on":true,"tags":["x"],"env":{"A":"b"},"data":{"n":null},"timeout":"1d 2h","at":"2026-01-31T09:00:00Z"}`,
		`{"NAME":12,"max_count":" 3","on":"Yes","tags":"one","level":"Very_High","timeout":1500}`,
		`{"name":"a","id":5,"share":0.5e1,"others":[{"name":"b","tags":null}],"_meta":{}}`, `null`, `[]`,
		`{"name":"a","timeout":"\u0035s"}`, `{"name":"a","share":1e999}`, `{"name":"a","maxCount":"x","maxCount":2}`,
	} {
		f.Add([]byte(params))
	}
	shape := schema.Must(schema.Input[nested]())
	f.Fuzz(func(t *testing.T, params []byte) {
		if !json.Valid(params) { // which the framing has refused
			return
		}
		decodes := func(data []byte) {
			var got nested
			testkit.OK(t, schema.Decode(data, &got))
			if got.Name == "" || got.Count < 0 || got.Count > 10 || got.Timeout < 0 || got.Share < 0 || len(got.Others) > 3 {
				t.Errorf("%s passed as %+v", data, got)
			}
		}
		if clean, err := schema.CheckParams(shape, params); err != nil {
			testkit.Equal(t, fault.From(err).Kind, fault.Invalid)
		} else {
			decodes(clean)
			again, err := schema.CheckParams(shape, clean)
			testkit.OK(t, err)
			testkit.Equal(t, again, clean)
		}
		value, err := schema.Parse(params)
		testkit.OK(t, err)
		if value = schema.Coerce(shape, value); schema.Check(shape, value).Err() == nil {
			data, err := json.Marshal(value)
			testkit.OK(t, err)
			decodes(data)
		}
	})
}
