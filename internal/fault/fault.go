// Package fault defines the kinds of error that callers see, and their codes on the wire.
//
// Code that knows why a request cannot be met returns New with a Kind, and others may wrap that.
// From finds the kind again where the error is sent. An error without a kind is Internal.
package fault

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Kind classifies an error for programs. It travels as error.data.kind.
type Kind string

// The kinds of error.
const (
	Parse           Kind = "parse"
	InvalidRequest  Kind = "invalid_request"
	UnknownMethod   Kind = "unknown_method"
	Invalid         Kind = "invalid"
	Internal        Kind = "internal"
	RateLimited     Kind = "rate_limited"
	Unauthenticated Kind = "unauthenticated"
	NotInitialized  Kind = "not_initialized"
	Forbidden       Kind = "forbidden"
	NotFound        Kind = "not_found"
	Conflict        Kind = "conflict"
	Unavailable     Kind = "unavailable"
	ApprovalPending Kind = "approval_pending"
)

var codes = map[Kind]int{
	Parse:           -32700,
	InvalidRequest:  -32600,
	UnknownMethod:   -32601,
	Invalid:         -32602,
	Internal:        -32603,
	RateLimited:     -32000,
	Unauthenticated: -32001,
	NotInitialized:  -32002,
	Forbidden:       -32003,
	NotFound:        -32004,
	Conflict:        -32005,
	Unavailable:     -32006,
	ApprovalPending: -32007,
}

// Code is the kind's JSON-RPC error code.
func (k Kind) Code() int { return codes[k] }

// OfCode returns the kind of a JSON-RPC error code. The codes that MCP adds
// all describe a request that the server will not take.
func OfCode(code int) Kind {
	for kind, c := range codes {
		if c == code {
			return kind
		}
	}
	return InvalidRequest
}

// Error is an error meant for the caller. Its message names the cause and, where there is one, the next step.
type Error struct {
	Kind       Kind
	Message    string
	Problems   []string      // every problem with the input, for Invalid
	RetryAfter time.Duration // for RateLimited
	ApprovalID string        // for ApprovalPending
}

func (e *Error) Error() string { return e.Message }

// New returns an error of the given kind.
func New(kind Kind, format string, args ...any) error {
	e := &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
	if kind == Invalid {
		e.Problems = []string{e.Message}
	}
	return e
}

// Problems returns an Invalid error that lists them, or nil when there are none.
func Problems(problems []string) error {
	if len(problems) == 0 {
		return nil
	}
	return &Error{Kind: Invalid, Message: strings.Join(problems, "; "), Problems: problems}
}

// Wrap says what was being done, as in Wrap(err, "cannot save %s", id). It returns nil for nil.
// An Error is returned as it is, since its message is already written for the caller.
func Wrap(err error, format string, args ...any) error {
	if _, worded := errors.AsType[*Error](err); err == nil || worded {
		return err
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

// From classifies err, keeping any context wrapped around it. An error with no kind is Internal.
func From(err error) *Error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Kind: Internal, Message: err.Error()}
	}
	whole := *e
	whole.Message = err.Error()
	return &whole
}

// Is reports whether err is of the given kind.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}

// Stopping is the message for a request that a daemon rejected, without running it, because it is shutting down.
const Stopping = "the daemon is stopping"
