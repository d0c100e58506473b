package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// wordedError has a message that does not repeat its cause's.
type wordedError struct {
	message string
	cause   error
}

func (e *wordedError) Error() string { return e.message }
func (e *wordedError) Unwrap() error { return e.cause }

// refuse returns an error that wraps ErrRefused.
func refuse(format string, args ...any) error {
	return &wordedError{fmt.Sprintf(format, args...), ErrRefused}
}

// tokenError is a failure to find a usable token.
type tokenError struct{ error }

func (e tokenError) Unwrap() error { return e.error }

// NeedsToken reports whether another token might mend an error.
func NeedsToken(err error) bool {
	_, noToken := errors.AsType[tokenError](err)
	return noToken || statusOf(err) == http.StatusUnauthorized || withheld(err)
}

// explain says what was being done when an error came, if one did.
func (r *repository) explain(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if request, ok := errors.AsType[*url.Error](err); ok { // the request's URL is long, and tells a person nothing
		message = strings.Replace(message, request.Error(), request.Err.Error(), 1)
	}
	return &wordedError{r.transport.redact(fmt.Sprintf(format, args...) + ": " + message), err}
}

// statusError is a reply with a status of 400 or more.
type statusError struct {
	status  int
	message string
	changes bool // the request was no GET
}

func (e *statusError) Error() string {
	said := fmt.Sprintf("the forge answered %d %s", e.status, http.StatusText(e.status))
	if e.message == "" || strings.EqualFold(e.message, http.StatusText(e.status)) {
		return said
	}
	return said + ": " + text.FirstLine(text.StripControls(e.message), 500)
}

func (e *statusError) Is(target error) bool {
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusLocked, http.StatusUnavailableForLegalReasons:
		return target == ErrRefused
	case http.StatusUnprocessableEntity: // GitHub also answers so to a read of a commit that it has not seen yet
		return target == ErrRefused && e.changes
	}
	return false
}

// statusOf returns the status of the reply behind an error, or 0.
func statusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// withheld reports whether the forge lacks what was asked for, or will not show it to this token.
func withheld(err error) bool {
	status := statusOf(err)
	return status == http.StatusForbidden || status == http.StatusNotFound || status == http.StatusGone
}

// errorMessage returns what the body of an error reply says. An entry of its list is an object on GitHub, and a string on Gitea.
func errorMessage(body []byte) string {
	var reply struct {
		Message string            `json:"message"`
		Errors  []json.RawMessage `json:"errors"`
	}
	_ = json.Unmarshal(body, &reply) // a proxy's web page is not worth repeating
	parts := []string{reply.Message}
	for _, raw := range reply.Errors {
		var entry struct{ Field, Code, Message string }
		if json.Unmarshal(raw, &entry.Message) == nil || json.Unmarshal(raw, &entry) == nil {
			parts = append(parts, cmp.Or(entry.Message, entry.Field+" "+entry.Code))
		}
	}
	return strings.Trim(strings.Join(parts, ": "), ": ")
}
