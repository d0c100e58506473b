package home

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Login describes the JSON file in which a CLI keeps the tokens that it renews.
type Login struct {
	// File is the user's, and Copy its place in the private home.
	File string `json:"file"`
	Copy string `json:"copy"`
	// Without are patterns for the keys that are left out of the copy.
	Without []string `json:"without"`
	// Section is the key of the object that has the fields below. It is "" for the whole file, and "*" for each of its objects.
	Section string `json:"section"`
	// Tokens are the fields that a renewal replaces, with the access token first.
	Tokens []string `json:"tokens"`
	// Expiries are the fields with times in milliseconds that it replaces too, that of the access token first.
	// Without any, the access token is a JWT that says when it expires.
	Expiries []string `json:"expiries"`
	// Account is the field that names the account, if there is one.
	Account string `json:"account"`
	// RenewedAt is the field of the whole file with the time of the last renewal, if there is one.
	RenewedAt string `json:"renewedAt"`
}

// tokenPattern leaves no room for a URL, a command's arguments, or a reference to a file or a variable.
var tokenPattern = text.LazyRegexp(`^\w[\w.~+/=-]*$`)

// sections returns the objects in a file that hold tokens, by key.
func (l Login) sections(file object) map[string]object {
	sections := map[string]object{}
	if l.Section == "" {
		sections[""] = file
	}
	for key, value := range file {
		if key != "" && (l.Section == "*" || l.Section == key) {
			sections[key] = parseObject(value)
		}
	}
	maps.DeleteFunc(sections, func(_ string, section object) bool { return section.text(l.Tokens[0]) == "" })
	return sections
}

// digests identify the tokens in each section of a file.
func (l Login) digests(content []byte) map[string]string {
	digests := map[string]string{}
	for key, section := range l.sections(parseObject(content)) {
		hash := sha256.New()
		for _, field := range l.Tokens {
			fmt.Fprintln(hash, section.text(field))
		}
		digests[key] = fmt.Sprintf("%x", hash.Sum(nil))
	}
	return digests
}

// merge returns the user's file with the renewals that a copy has, or nil if it has none. lent are the digests of what was copied.
// Tokens that the user's file has got since are never replaced: they may be of another account.
func (l Login) merge(users, copied []byte, lent map[string]string) []byte {
	file, current, renewals := parseObject(users), l.digests(users), l.sections(parseObject(copied))
	renewed := false
	for key, section := range l.sections(file) {
		if current[key] != lent[key] || !l.isRenewal(section, renewals[key]) {
			continue
		}
		renewed = true
		for _, field := range l.Tokens {
			if token := renewals[key].text(field); token != "" {
				section[field] = jsonrpc.Raw(token)
			}
		}
		for _, field := range l.Expiries {
			if at := milliseconds(renewals[key], field); at > 0 {
				section[field] = jsonrpc.Raw(at)
			}
		}
		if key != "" {
			file[key] = section.encode()
		}
	}
	if !renewed {
		return nil
	}
	if l.RenewedAt != "" {
		file[l.RenewedAt] = jsonrpc.Raw(time.Now().UTC())
	}
	return file.encode()
}

// isRenewal reports whether next has well-formed tokens that outlast those of old, for the same account as far as can be told.
func (l Login) isRenewal(old, next object) bool {
	if next.text(l.Tokens[0]) == old.text(l.Tokens[0]) || !l.expiry(next).After(l.expiry(old)) {
		return false
	}
	if account := old.text(l.Account); account != "" && account != next.text(l.Account) {
		return false
	}
	return !slices.ContainsFunc(l.Tokens, func(field string) bool {
		was, is := old.text(field), next.text(field)
		if was == "" && is == "" {
			return false
		}
		owner := claimsOf(was).owner()
		return !tokenPattern().MatchString(is) || owner != [3]string{} && owner != claimsOf(is).owner()
	})
}

// expiry returns when a section's access token expires, or the start of 1970 if it does not say.
func (l Login) expiry(section object) time.Time {
	if len(l.Expiries) > 0 {
		return time.UnixMilli(milliseconds(section, l.Expiries[0]))
	}
	if at := claimsOf(section.text(l.Tokens[0])).ExpiresAt; at != nil {
		return at.Time
	}
	return time.UnixMilli(0)
}

// renewalMargin is how long before its expiry a CLI renews a token.
const renewalMargin = 5 * time.Minute

// isDue reports whether a CLI that starts now would renew a token in a file.
func (l Login) isDue(content []byte) bool {
	for _, section := range l.sections(parseObject(content)) {
		if at := l.expiry(section); at.UnixMilli() > 0 && time.Until(at) < renewalMargin {
			return true
		}
	}
	return false
}

// milliseconds returns a field that is a time, or 0.
func milliseconds(section object, field string) int64 {
	var at float64
	if json.Unmarshal(section[field], &at) != nil || at < 0 || at > 1<<53 {
		return 0
	}
	return int64(at)
}

type claims struct {
	jwt.RegisteredClaims
	OpenAI struct {
		Account string `json:"chatgpt_account_id"`
	} `json:"https://api.openai.com/auth"`
}

// claimsOf returns nothing for a token that is no JWT. The signature is for the provider to check, which takes no forged token.
func claimsOf(token string) (c claims) {
	_, _, _ = jwt.NewParser().ParseUnverified(token, &c)
	return c
}

func (c claims) owner() [3]string { return [3]string{c.Issuer, c.Subject, c.OpenAI.Account} }
