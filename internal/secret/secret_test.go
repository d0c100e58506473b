package secret_test

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

// These are made of parts, so that no scanner takes this file for a leak.
var (
	token   = "ghp_" + strings.Repeat("a1B2", 9)
	keyLine = strings.Repeat("MIIEvQ+/", 8)
	key     = "-----BEGIN RSA PRIVATE" + " KEY-----\n" + keyLine + "\n" + keyLine + "\nAbCdEf==\n-----END RSA PRIVATE KEY-----\n"
)

func TestSecretsAreRecognisedByNameOrURL(t *testing.T) {
	for name, want := range map[string]bool{
		"GITHUB_TOKEN": true, "db_password": true, "--api-key": true, "AWS_ACCESS_KEY_ID": true, "apiKey": true, "CREDENTIALS_FILE": true,
		"DB_PASS": true, "MYSQL_PWD": true, "GH_PAT": true, "DB_PASS_PROD": true, "GPG_PASSPHRASE": true,
		"KEYBOARD": false, "MONKEY": false, "PATH": false, "PWD": false, "OLDPWD": false, "BYPASS_X": false, "COMPASS": false, "": false,
	} {
		if secret.IsSecretName(name) != want {
			t.Errorf("%s is secret: %v", name, !want)
		}
	}
	for value, want := range map[string]bool{"postgres://ann:pw@host/db": true, "postgres://ann@host/db": false, "ann:pw": false, "%": false} {
		testkit.Equal(t, secret.URLHasPassword(value), want)
	}
}

func TestTheSecretsOfAVariable(t *testing.T) {
	for variable, want := range map[string]string{
		"NPM_TOKEN=abc=def":                                  "abc=def",
		"DB_PASS=swordfish":                                  "swordfish",
		"DB_PASS=12345678":                                   "12345678",
		"DATABASE_URL=postgres://ann:hunter2@db/app":         "hunter2",
		"DATABASE_URL=postgres://ann:p%40ss%2Fw@db/app":      "p%40ss%2Fw p@ss/w",
		"DATABASE_URL=postgres://ann:p@ss#w/x@db/app":        "p@ss#w/x",
		"DATABASE_URL=postgres://ann:pw1@db/app":             "ann:pw1@",
		"CACHE=redis://:hunter2@a,redis://:hunter3@b":        "hunter2 hunter3",
		"DSN=ann:hunter2@tcp(db:3306)/app":                   "hunter2",
		"DSN=host=db password='hunter2' sslmode=off":         "hunter2",
		"DSN=Server=db;Pwd=hunter2;Uid=ann":                  "hunter2",
		"JDBC=jdbc:postgresql://db/a?user=a&password=sesame": "sesame",
		"DATABASE_URL=postgres://postgres:postgres@db/app":   "",
		"REGISTRY=http://localhost:4873/packages/@scope":     "",
		"POSTGRES_PASSWORD=postgres":                         "",
		"MAX_TOKENS=100000":                                  "",
		"TOKEN_URL=https://example.com/oauth/token":          "",
		"CREDENTIALS_FILE=/home/ann/key.json":                "",
		"SESSION=9f86d081884c7d659a2feaa0c55ad015":           "",
	} {
		if got := strings.Join(secret.FromEnv([]string{variable}), " "); got != want {
			t.Errorf("%s has the secrets %q, not %q", variable, got, want)
		}
	}
}

func TestADotenvFileHasSecretsUnderAnyName(t *testing.T) {
	for _, value := range []string{"9f86d081884c7d659a2feaa0c55ad015", "x7Kp!9qLm#2v", "wJalrX/tnF3MI/K7MDENG/bPx9fiCY", "3f2b8c1e-7a4d-4e9b-b6f0-1c2d3e4f5a6b"} {
		testkit.Equal(t, secret.FromDotenv([]string{"SIGNING=" + value, "CLIENT_ID=" + value}), []string{value})
	}
	testkit.Equal(t, secret.FromDotenv([]string{"HOOK=https://example.com/hook/a8Fk29dKq0zP4mX7"}), []string{"a8Fk29dKq0zP4mX7"})
	for _, value := range []string{
		"localhost", "development", "claude-3-5-sonnet-20241022", "MyCompanyBucket2024", "/var/lib/app/data", "http://localhost:3000/api/v1",
		"a1b2c3d4e5f6g7.example.com", "ann@example.com", "My App 2 Go", "2024-01-01T10:00:00Z", "com.example.MyApplicationName",
	} {
		testkit.Equal(t, secret.FromDotenv([]string{"NAME=" + value}), nil)
	}
}

func TestMask(t *testing.T) {
	set := secret.NewSet([]string{"hunter2", "", "short", "postgres", "hunter2-and-more", `p@ss/"word`, "more-than-that"})
	for plain, want := range map[string]string{
		"short postgres hunter2 hunter2-and-more":   "short postgres *** ***",
		"hunter2-and-more-than-that!":               "***!",
		`p%40ss%2F%22word p@ss/\"word`:              "*** ***",
		"a=" + token + `, \n` + token + ".":         `a=***, \n***.`,
		"AKIA" + "Q3EGRT5YUI7PASDF":                 "***",
		"task-" + strings.Repeat("a1", 20):          "task-" + strings.Repeat("a1", 20),
		"ghp_" + strings.Repeat("x", 36):            "ghp_" + strings.Repeat("x", 36),
		key:                                         "-----BEGIN RSA PRIVATE KEY-----\n***\n***\n***\n-----END RSA PRIVATE KEY-----\n",
		strings.ReplaceAll(key, "\n", "\n+"):        "-----BEGIN RSA PRIVATE KEY-----\n+***\n+***\n+***\n+-----END RSA PRIVATE KEY-----\n+",
		strings.ReplaceAll(key, "\n", `\n`):         `-----BEGIN RSA PRIVATE KEY-----\n***\n***\n***\n-----END RSA PRIVATE KEY-----\n`,
		`has("-----BEGIN PRIVATE KEY-----", input)`: `has("-----BEGIN PRIVATE KEY-----", input)`,
	} {
		testkit.Equal(t, set.Mask(plain), want)
	}
}

func TestWhatACutLeavesOfASecretIsMasked(t *testing.T) {
	const value = "correct-horse-battery-staple"
	set, buffer := secret.NewSet([]string{value}), text.NewBuffer(24)
	fmt.Fprint(buffer, value+value)
	for _, cut := range []string{text.Head(value, 15), text.Tail(value, 15), buffer.String(), text.Head(token, 25)} {
		testkit.Lacks(t, set.Mask(cut), "correct", "staple", "a1B2")
	}
}

func TestMaskJSONKeepsTheRestAsItIsWritten(t *testing.T) {
	got := secret.NewSet([]string{"hunter2"}).MaskJSON(json.RawMessage(`{"b": ["a \u0068unter2\n", 1.50], "hunter2": "\"<"}`))
	testkit.Equal(t, string(got), `{"b": ["a ***\n", 1.50], "***": "\"<"}`)
}

func TestAFingerprintFindsASecretThatItDoesNotHold(t *testing.T) {
	fingerprints := secret.Fingerprints([]string{"hunter2"})
	testkit.Lacks(t, fmt.Sprint(fingerprints), "hun")
	testkit.Equal(t, secret.NewSet(nil, fingerprints...).Mask("hunter1 hunter2"), "hunter1 ***")
}

func TestWriterMasksASecretSplitAcrossWrites(t *testing.T) {
	stream := "a hunter2 b hunhunter2 c swordfish " + token + " x" + token + " by-fingerprint\n" + key + "hunt"
	set := secret.NewSet([]string{"hunter2", "swordfish", "a"}, secret.Fingerprints([]string{"by-fingerprint"})...)
	testkit.Equal(t, strings.Count(set.Mask(stream), secret.Placeholder), 8)
	for size := 1; size <= len(stream); size++ {
		var out strings.Builder
		w := secret.NewWriter(&out, nil)
		w.Use(set)
		for chunk := range slices.Chunk([]byte(stream), size) {
			n, err := w.Write(chunk)
			testkit.OK(t, err)
			testkit.Equal(t, n, len(chunk))
		}
		testkit.Lacks(t, out.String(), "hunt")
		testkit.OK(t, w.Flush())
		testkit.Equal(t, out.String(), set.Mask(stream))
	}
}

func BenchmarkWriter(b *testing.B) {
	var values []string
	for i := range 30 {
		values = append(values, secret.Digest(fmt.Sprint(i)))
	}
	chunk := []byte(strings.Repeat("ok  \tgithub.com/acme/task-runner/internal/hooks 0.412s: the skip list has 9f86d081884c entries\n", 350))
	w := secret.NewWriter(io.Discard, values)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, _ = w.Write(chunk)
	}
}
