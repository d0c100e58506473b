package plan

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheLoopsOfAConditionAreBounded(t *testing.T) {
	decide := func(expression string) (bool, error) {
		c := &Condition{Expression: expression, References: []string{"list"}}
		return c.Evaluate(func(string) (json.RawMessage, error) { return json.Marshal(make([]int, 3000)) })
	}
	holds, err := decide("all(value1, # == 0) && !any(value1, # > 0) && len(filter(value1, # < 1)) == 3000 && sum(map(value1, # + 2)) == reduce(value1, #acc + 2, 0)")
	testkit.OK(t, err)
	testkit.Equal(t, holds, true)
	_, err = decide("all(value1, all(value1, all(value1, # == 0)))")
	testkit.Fails(t, err, "cannot be decided", "more than the limit")
}
