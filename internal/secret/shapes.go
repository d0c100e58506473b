package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// shape is a kind of token that is a secret wherever it appears.
type shape struct {
	name string
	// prefix, of three bytes or more, is what the search looks for. rest must match what follows it.
	prefix string
	rest   func() *regexp.Regexp
}

func shapesOf(name, prefixes, rest string) (all []shape) {
	pattern := text.LazyRegexp("^(?:" + rest + ")")
	for prefix := range strings.FieldsSeq(prefixes) {
		all = append(all, shape{name, prefix, pattern})
	}
	return all
}

var shapes = slices.Concat(
	shapesOf("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", `[A-Za-z0-9]{30,}`),
	shapesOf("a GitHub token", "github_pat_", `[A-Za-z0-9]{20,}\w*`),
	shapesOf("a GitLab token", "glpat- glrt- gldt-", `[\w-]{20,}`),
	shapesOf("a model provider's key", "sk-", `(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,}`),
	shapesOf("a model provider's key", "gsk_ xai- hf_", `[A-Za-z0-9]{34,}`),
	shapesOf("an AWS access key", "AKIA ASIA", `[A-Z0-9]{16}\b`),
	shapesOf("a Google key", "AIza", `[\w-]{35}`),
	shapesOf("a Google token", "ya29. GOCSPX-", `[\w-]{28,}`),
	shapesOf("a Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", `\d+-[A-Za-z0-9-]{10,}`),
	shapesOf("a Slack webhook", "hooks.slack.com/services/", `T\w+/B\w+/\w{20,}`),
	shapesOf("a Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", `[A-Za-z0-9]{20,}`),
	shapesOf("an npm token", "npm_", `[A-Za-z0-9]{36,}`),
	shapesOf("a PyPI token", "pypi-AgE", `[\w-]{50,}`),
	shapesOf("a Docker token", "dckr_pat_", `[\w-]{20,}`),
	shapesOf("a DigitalOcean token", "dop_v1_", `[a-f0-9]{64}`),
	shapesOf("a SendGrid key", "SG.", `[\w-]{22}\.[\w-]{43}`),
	shapesOf("a Vault token", "hvs.", `[\w-]{24,}`),
	shapesOf("an age key", "AGE-SECRET-KEY-1", `[A-Z0-9]{58}`),
	shapesOf("a JSON web token", "eyJ", `[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}`),
)

var shapesByFirstByte = func() (index [256][]shape) {
	for _, t := range shapes {
		index[t.prefix[0]] = append(index[t.prefix[0]], t)
	}
	return index
}()

// maxShapeLength bounds a token or a private key, and so how much of a stream is held back.
const maxShapeLength = 16 << 10

func isAlphanumeric(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' }

// contextLength is how many of the bytes before a token startsWord reads.
const contextLength = 8

var escapeAtEnd = text.LazyRegexp(`(\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m)$`)

// startsWord reports whether s[i] is not in the middle of a word. An escape such as \n, %3D or a colour's ends a word.
func startsWord(s string, i int) bool {
	if i == 0 || !isAlphanumeric(s[i-1]) {
		return true
	}
	mayBeEscape := s[i-1] == 'm' && strings.IndexByte(s[max(0, i-contextLength):i], '[') >= 0 || i >= 2 && s[i-2] == '\\' || i >= 3 && s[i-3] == '%'
	return mayBeEscape && escapeAtEnd().MatchString(s[max(0, i-contextLength):i])
}

// match returns the length of the token whose prefix s has just had, or 0. open says that more text could change the answer.
func (t *shape) match(s string, wholeOnly bool) (length int, open bool) {
	run := 0
	for run < min(len(s), maxShapeLength) && (isAlphanumeric(s[run]) || strings.IndexByte("_-./", s[run]) >= 0) {
		run++
	}
	if run >= 10 {
		length = len(t.rest().FindString(s[:run]))
	}
	if length == 0 && run >= 10 && !wholeOnly && isCut(s[run:]) {
		length = run
	}
	if length > 0 && isMadeUp(s[:length]) {
		length = 0
	}
	return length, run == len(s) && run < maxShapeLength
}

// PrivateKey is the kind of each line of a private key.
const PrivateKey = "a private key"

const (
	keyPrefix = "PRIVATE KEY"
	// maxKeyGap is how much may stand between two lines of a key, such as indentation, quotes or a line's number.
	// maxKeyHeaders is the same for what comes before its first line.
	maxKeyGap, maxKeyHeaders = 40, 200
)

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' || c == '=' }

// keyLines returns each line of base64 in the private key whose keyPrefix ends at s[i]. The lines are masked one by one, since
// a log, a diff or source code puts text of its own between them. open says that more text could change the answer.
func keyLines(s string, i int) (lines []Match, open bool) {
	rest := strings.TrimPrefix(s[i:], " BLOCK")
	if !strings.HasPrefix(rest, "-----") {
		return nil, strings.HasPrefix("-----", rest) || strings.HasPrefix(" BLOCK", rest)
	}
	limit := min(len(s), i+maxShapeLength)
	i = len(s) - len(rest) + len("-----")
	var short Match // the last line of a key may be of any length
	for first, last, gap := i, i, maxKeyHeaders; i < limit && i-last <= gap; {
		switch {
		case strings.HasPrefix(s[i:], "-----END"):
			if len(lines) > 0 && short.Start > last {
				lines = append(lines, short)
			}
			return lines, false
		case strings.HasPrefix(s[i:], "-----BEGIN"):
			return lines, false
		case s[i] == '\\':
			i += 2
		case !isBase64(s[i]), s[i] == '+' && s[i-1] == '\n' && s[first] == '\n' && strings.HasPrefix(s[first+1:], "+"): // the mark of a diff
			i++
		default:
			line := Match{Start: i, Kind: PrivateKey}
			for i < limit && isBase64(s[i]) {
				i++
			}
			line.End = i
			if len(lines) == 0 && !mixesCases(s[line.Start:i]) { // code that only names the header has other text after it
				continue
			}
			if length := i - line.Start; length >= 40 || length >= 16 && (line.Start-first <= 2 || len(lines) > 0 && isCut(s[i:])) {
				lines, last, gap = append(lines, line), i, maxKeyGap
			} else if length >= minLength {
				short = line
				if len(lines) > 0 && i-last > gap {
					gap = i - last + maxKeyGap/2
				}
			}
		}
	}
	return lines, i >= len(s) && limit == len(s)
}
