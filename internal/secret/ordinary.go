package secret

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// This file has what only looks like a secret. Taking it for one would garble output, and reject honest work.

// ordinaryWords are defaults, which are no secrets even as a password.
var ordinaryWords = strings.Fields(`localhost 127.0.0.1 0.0.0.0 postgres postgresql mariadb mongodb rabbitmq elastic minioadmin sqlite
	database docker development production staging testing default example sample password passwd secret placeholder username administrator
	enabled disabled required optional include bearer undefined unused redacted 123456 password123 mypassword mysecretpassword`)

// blankToFill matches what a sample file has in a secret's place.
var blankToFill = text.LazyRegexp(`(?i)^(<[\w -]+>|your[-_ ][a-z_ -]+|[a-z_ -]+[-_ ]here|(change|replace)[-_ ]?(me|it|this))$`)

func isOrdinary(value string) bool {
	return len(value) < minLength || slices.Contains(ordinaryWords, strings.ToLower(value)) || strings.Trim(value, "xX*.-_ ") == "" || blankToFill().MatchString(value)
}

func endsInWord(name string, words ...string) bool {
	all := nameWords(name)
	return len(all) > 0 && slices.Contains(words, all[len(all)-1])
}

// isPublicName reports whether a variable's name says that its value is no secret, however random it looks.
func isPublicName(name string) bool {
	return hasWord(name, "PUBLIC", "PUBLISHABLE", "ID", "SHA", "COMMIT", "REVISION", "VERSION") ||
		endsInWord(name, "IDS", "SHA1", "SHA256", "SHA512", "HASH", "DIGEST", "CHECKSUM", "IMAGE", "ARN", "ADDRESS")
}

var (
	amount  = text.LazyRegexp(`^[\d.]{1,11}[a-z]{0,7}$`)
	keyFile = text.LazyRegexp(`^[\w./-]+\.(json|pem|p12|ya?ml|txt)$`)
	// aboutSecret matches the names of settings that concern a secret, and those in which a key or a token is of another kind.
	aboutSecret = text.LazyRegexp(`(?i)[_-](NAME|HEADER|FIELD|PREFIX|TYPE|MODE|ALGORITHM|HASHER|ISSUER|AUDIENCE|SCOPES?|FILE|PATH|DIR|STORE|BACKEND|PROVIDER|HELPER|REGION)$|` +
		`(^|[_-])(CACHE|SORT|PARTITION|ROUTING|PROJECT|OBJECT)[_-]KEY$|TOKENIZER`)
)

// describesSecret reports whether a variable with a secret's name holds none, as with TOKEN_URL, MAX_TOKENS and SORT_KEY.
func describesSecret(name, value string) bool {
	switch {
	case strings.HasPrefix(value, "${"), isPath(value), keyFile().MatchString(value):
		return true
	case LooksRandom(value):
		return false
	case aboutSecret().MatchString(name), strings.HasPrefix(value, "http") && hasWord(name, "URL", "URI", "ENDPOINT"):
		return true
	}
	return amount().MatchString(value) && hasWord(name, "TOKENS", "MAX", "MIN", "LIMIT", "LENGTH", "TTL", "TIMEOUT", "LIFETIME", "EXPIRY", "EXPIRES", "EXPIRATION")
}

// madeUpParts do not turn up in a token by chance. The last is in the subject of the JSON web token that manuals show.
var madeUpParts = []string{"EXAMPLE", "xxxxxxxx", "XXXXXXXX", "00000000", "1234567890", "0123456789", "abcdefgh", "ABCDEFGH", "IxMjM0NTY3ODkwI"}

var onlyWords = text.LazyRegexp(`^(?:(?:[a-z]{1,15}|[A-Z]{1,15}|\d{1,15})(?:[-_./]|$))+$`)

// isMadeUp reports whether what follows a token's prefix is a manual's example, or the rest of a name.
func isMadeUp(rest string) bool {
	return onlyWords().MatchString(rest) || slices.ContainsFunc(madeUpParts, func(part string) bool { return strings.Contains(rest, part) })
}

// mixesCases tells base64 from a path, a hash in hexadecimal or a row of equals signs.
func mixesCases(s string) bool {
	capitals := 0
	for _, c := range []byte(s) {
		if c >= 'A' && c <= 'Z' {
			capitals++
		}
	}
	return capitals >= len(s)/6 && s != strings.ToUpper(s)
}
