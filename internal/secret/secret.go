// Package secret recognises secrets and keeps them out of text.
//
// FromEnv and FromDotenv say which values of variables are secret. A Set finds those values in any text, along with
// tokens and private keys that it knows by their shape. Set.Mask hides them in a string, and Writer in a stream.
package secret

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Placeholder replaces a masked secret.
const Placeholder = "***"

// minLength is the shortest secret that is masked. Anything shorter would also match ordinary words.
const minLength = 6

func nameWords(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' || r == '.' })
}

func hasWord(name string, words ...string) bool {
	return slices.ContainsFunc(nameWords(name), func(word string) bool { return slices.Contains(words, word) })
}

// IsWithheldName reports whether a variable's name keeps it from child processes. Other secrets are kept only from agents.
func IsWithheldName(name string) bool {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_KEY_ID") || isCollectorHeaders(name) ||
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "APIKEY"},
			func(word string) bool { return strings.Contains(name, word) })
}

// isCollectorHeaders reports whether a variable has the headers, and so the key, for an OpenTelemetry collector.
func isCollectorHeaders(name string) bool {
	return strings.HasPrefix(name, "OTEL_") && strings.HasSuffix(name, "_HEADERS")
}

// IsSecretName reports whether a variable's or a flag's name says that its value is secret.
func IsSecretName(name string) bool {
	if IsWithheldName(name) || hasWord(name, "PASSPHRASE") {
		return true
	}
	words := nameWords(name)
	if len(words) == 0 || name == "PWD" { // which is the shell's folder
		return false
	}
	last := words[len(words)-1]
	return slices.Contains([]string{"PASS", "PWD", "PW", "PAT", "DBPASS", "PGPASS", "SSHPASS"}, strings.TrimRight(last, "0123456789")) ||
		len(words) > 2 && hasWord(strings.Join(words[1:], "_"), "PASS", "PWD", "PAT") && last != "THROUGH" // as in DB_PASS_PROD
}

// FromEnv returns the secrets in variables: the values of those whose names look secret, and the passwords in URLs and DSNs.
func FromEnv(environ []string) (secrets []string) {
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if IsSecretName(name) && !describesSecret(name, value) {
			secrets = append(secrets, value)
		}
		secrets = append(secrets, passwordsIn(value)...)
	}
	return slices.DeleteFunc(secrets, isOrdinary)
}

// FromDotenv is FromEnv for the variables of a .env file, in which a value that looks random is secret under any name.
func FromDotenv(variables []string) []string {
	secrets := FromEnv(variables)
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if isPublicName(name) || isPath(value) {
			continue
		}
		if _, address, isURL := strings.Cut(value, "://"); isURL { // a webhook's key is in its path
			_, path, _ := strings.Cut(address, "/")
			secrets = append(secrets, slices.DeleteFunc(strings.FieldsFunc(path, isSeparator), func(part string) bool { return !isRandomWord(part) })...)
		} else if !strings.Contains(value, " ") && !hostName().MatchString(value) && LooksRandom(value) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

var (
	uuid     = text.LazyRegexp(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	hostName = text.LazyRegexp(`^([\w.+-]+@)?([a-z0-9-]+\.)+[a-z]{2,10}(:\d+)?$`)
	base64   = text.LazyRegexp(`^[\w+/-]{20,}=*$`)
	filePath = text.LazyRegexp(`^(~|\.{0,2})/[\w./@ -]*$`)
)

func isSeparator(r rune) bool { return strings.ContainsRune("-_./:,;?&=", r) }

// isPath tells a path from a key in base64, which may begin with a slash too.
func isPath(value string) bool { return filePath().MatchString(value) && !isRandomBase64(value) }

func isRandomBase64(value string) bool {
	return base64().MatchString(value) && strings.ContainsFunc(value, unicode.IsUpper) && isRandomWord(value)
}

// LooksRandom reports whether a value, or a part of it, looks like a generated key.
func LooksRandom(value string) bool {
	return uuid().MatchString(value) || slices.ContainsFunc(strings.FieldsFunc(value, isSeparator), isRandomWord) || isRandomBase64(value)
}

// isRandomWord reports whether a text goes between digits, capitals and small letters more often than names do.
func isRandomWord(s string) bool {
	changes := 0
	for i := 1; i < len(s); i++ {
		a, b := rune(s[i-1]), rune(s[i])
		if unicode.IsDigit(a) && unicode.IsLetter(b) || unicode.IsLetter(a) && unicode.IsDigit(b) || unicode.IsLower(a) && unicode.IsUpper(b) {
			changes++
		}
	}
	return len(s) >= 12 && changes >= max(4, len(s)/5) && (changes > len(s)/4 || strings.ContainsFunc(s, unicode.IsDigit))
}

var (
	// These are matched and not parsed, since drivers accept passwords that net/url refuses.
	urlUser     = text.LazyRegexp(`://([^\s/:@]*)(?::([^\s,]*|\S*))?@`)
	portAndPath = text.LazyRegexp(`^\d+/`)
	mysqlDSN    = text.LazyRegexp(`^[\w.-]+:(\S+)@(?:tcp\(|unix\(|/)`)
	dsnField    = text.LazyRegexp(`(?i)(?:^|[\s;?&:])\w*(?:password|passwd|pwd|secret|token|api_?key|accountkey|accesskey)=(?:'([^']*)'|"([^"]*)"|\{([^}]*)\}|([^\s;&]+))`)
)

// passwordsIn returns the passwords in a URL or a DSN, as they are written and with percent-encoding undone.
func passwordsIn(value string) (passwords []string) {
	if !strings.ContainsAny(value, "@=") {
		return nil
	}
	for _, match := range urlUser().FindAllStringSubmatch(value, -1) {
		switch user, password := match[1], match[2]; {
		case portAndPath().MatchString(password), strings.HasPrefix(password, "${"): // as in http://host:4873/@scope
		case len(password) >= minLength && password != user:
			passwords = append(passwords, password)
		case isRandomWord(user): // a token in place of a name
			passwords = append(passwords, user)
		case password != "" && password != user && !slices.Contains([]string{"pass", "root", "test", "admin", "dev"}, password):
			passwords = append(passwords, user+":"+password+"@") // too short to be told from other text by itself
		}
	}
	if match := mysqlDSN().FindStringSubmatch(value); match != nil && !strings.Contains(value, "://") {
		passwords = append(passwords, match[1])
	}
	for _, match := range dsnField().FindAllStringSubmatch(value, -1) {
		passwords = append(passwords, strings.Join(match[1:], ""))
	}
	for _, password := range passwords {
		if decoded, err := url.PathUnescape(password); err == nil && decoded != password {
			passwords = append(passwords, decoded)
		}
	}
	return passwords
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
