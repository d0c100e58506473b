package pathpattern

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"*.pem", "a/b/Key.PEM", true},
		{"deploy", "a/deploy/b", true},
		{"/deploy", "a/deploy/b", false},
		{"deploy/", "deploy", false},
		{"deploy/", "a/deploy/b", true},
		{"a/*.go", "b/a/c.go", false},
		{"a/*.go", "a/b/c.go", false},
		{"a/**/c.go", "a/c.go", true},
		{"a/**", "a/b/c", true},
		{"**", "a", true},
		{"[!a]", "b", true},
	} {
		if p, err := Parse(c.pattern); err != nil || p.Match(c.name) != c.want {
			t.Errorf("%q on %q: %v, want %t", c.pattern, c.name, err, c.want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, pattern := range []string{"", "/", " a", "!a", "#a", "~/a", "$HOME/a", `a\b`, "*.{c,h}", "a, b", "./a", "../a", "a//b", ".git/hooks", "a**", "[a", "[[:alpha:]]"} {
		if _, err := Parse(pattern); err == nil {
			t.Errorf("%q was taken", pattern)
		}
	}
}
