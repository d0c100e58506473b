package fault_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestEachKindHasItsOwnCode(t *testing.T) {
	for kind, code := range map[fault.Kind]int{
		fault.Parse: -32700, fault.InvalidRequest: -32600, fault.UnknownMethod: -32601, fault.Invalid: -32602, fault.Internal: -32603,
		fault.RateLimited: -32000, fault.Unauthenticated: -32001, fault.NotInitialized: -32002, fault.Forbidden: -32003,
		fault.NotFound: -32004, fault.Conflict: -32005, fault.Unavailable: -32006, fault.ApprovalPending: -32007,
	} {
		testkit.Equal(t, kind.Code(), code)
		testkit.Equal(t, fault.OfCode(code), kind)
	}
	testkit.Equal(t, fault.OfCode(-32042), fault.InvalidRequest)
}

func TestFromKeepsTheKindAndTheContext(t *testing.T) {
	inner := fault.New(fault.NotFound, "no task %q", "a")
	wrapped := fmt.Errorf("step 2: %w", inner)
	testkit.Equal(t, fault.From(wrapped), &fault.Error{Kind: fault.NotFound, Message: `step 2: no task "a"`})
	testkit.Equal(t, inner.Error(), `no task "a"`)
	testkit.Equal(t, fault.Is(wrapped, fault.NotFound), true)
	testkit.Equal(t, fault.Is(wrapped, fault.Conflict), false)
	testkit.Equal(t, fault.Is(nil, fault.Internal), false)
	testkit.Equal(t, fault.From(io.EOF), &fault.Error{Kind: fault.Internal, Message: "EOF"})
}

func TestWrapAddsContextOnlyToUnclassifiedErrors(t *testing.T) {
	testkit.Equal(t, fault.Wrap(nil, "cannot save"), nil)
	wrapped := fault.Wrap(io.EOF, "cannot save %s", "100%")
	testkit.Equal(t, wrapped.Error(), "cannot save 100%: EOF")
	testkit.Equal(t, errors.Is(wrapped, io.EOF), true)
	worded := fmt.Errorf("step 2: %w", fault.New(fault.Conflict, "it has ended"))
	testkit.Equal(t, fault.Wrap(worded, "cannot save"), worded)
}

func TestInvalidErrorsListTheirProblems(t *testing.T) {
	testkit.Equal(t, fault.Problems(nil), nil)
	testkit.Equal(t, fault.From(fault.Problems([]string{"a", "b"})), &fault.Error{Kind: fault.Invalid, Message: "a; b", Problems: []string{"a", "b"}})
	testkit.Equal(t, fault.From(fault.New(fault.Invalid, "a")).Problems, []string{"a"})
}
