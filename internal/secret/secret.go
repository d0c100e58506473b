// Package secret recognises secrets and keeps them out of text.
//
// A secret is known by its name, or as a URL with a password, and is then masked by its value wherever that appears.
// Mask does so for a string, and Writer for a stream.
package secret

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Placeholder replaces a masked secret.
const Placeholder = "***"

// minLength is the shortest secret that is masked. Anything shorter would also match ordinary words.
const minLength = 6

// IsSecretName reports whether a variable's or a flag's name says that its value is secret.
func IsSecretName(name string) bool {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_KEY_ID") ||
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "APIKEY"},
			func(word string) bool { return strings.Contains(name, word) })
}

// Mask replaces each of the secrets in s with Placeholder.
func Mask(s string, secrets []string) string {
	// The longest goes first, in case one holds another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= minLength {
			s = strings.ReplaceAll(s, secret, Placeholder)
		}
	}
	return s
}

// URLHasPassword reports whether a value is a URL with a password in it.
func URLHasPassword(value string) bool {
	u, err := url.Parse(value)
	if err != nil {
		return false
	}
	_, has := u.User.Password()
	return has
}
