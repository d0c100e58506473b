package testkit

import (
	"reflect"
	"strings"
	"testing"
)

// OK stops the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// Has fails the test unless s contains each of the parts.
func Has(t testing.TB, s string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(s, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, s)
		}
	}
}

// Lacks fails the test if s contains any of the parts.
func Lacks(t testing.TB, s string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(s, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, s)
		}
	}
}

// Fails stops the test if err is nil, and fails it unless err's message contains each of the parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("want an error with %q, got none", parts)
	}
	Has(t, err.Error(), parts...)
}
