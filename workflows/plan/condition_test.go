package plan

import (
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheLoopsOfAConditionAreBounded(t *testing.T) {
	testkit.Equal(t, maxIterations, 5_000_000)
	defer func(limit int) { maxIterations = limit }(maxIterations)
	maxIterations = 20_000 // reaching the real limit takes seconds under -race
	evaluate := func(expression string) (bool, error) {
		c := &Condition{Expression: expression, References: []string{"list"}}
		return c.Evaluate(func(string) (json.RawMessage, error) { return json.Marshal(make([]int, 3000)) })
	}
	holds, err := evaluate("all(value1, # == 0) && !any(value1, # > 0) && len(filter(value1, # < 1)) == 3000 && sum(map(value1, # + 2)) == reduce(value1, #acc + 2, 0)")
	testkit.OK(t, err)
	testkit.Equal(t, holds, true)
	_, err = evaluate("all(value1, all(value1, all(value1, # == 0)))")
	testkit.Fails(t, err, "cannot be decided", "more than the limit")
}
