package secret_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestSecretsAreRecognisedByNameOrURL(t *testing.T) {
	for name, want := range map[string]bool{
		"GITHUB_TOKEN": true, "db_password": true, "--api-key": true, "AWS_ACCESS_KEY_ID": true, "apiKey": true, "CREDENTIALS_FILE": true,
		"KEYBOARD": false, "MONKEY": false, "PATH": false,
	} {
		if secret.IsSecretName(name) != want {
			t.Errorf("%s is secret: %v", name, !want)
		}
	}
	for value, want := range map[string]bool{"postgres://ann:pw@host/db": true, "postgres://ann@host/db": false, "ann:pw": false, "%": false} {
		testkit.Equal(t, secret.URLHasPassword(value), want)
	}
	testkit.Equal(t, secret.FromEnv([]string{"PATH=/bin", "NPM_TOKEN=a=b"}), []string{"a=b"})
}

func TestMaskTakesTheLongestFirstAndSkipsShortValues(t *testing.T) {
	got := secret.Mask("short hunter2 hunter2-and-more", []string{"hunter2", "", "short", "hunter2-and-more"})
	testkit.Equal(t, got, "short *** ***")
}

func TestWriterMasksASecretSplitAcrossWrites(t *testing.T) {
	const stream = "a hunter2 b hunhunter2 c swordfish hunt"
	for size := 1; size <= len(stream); size++ {
		var out strings.Builder
		w := secret.NewWriter(&out, []string{"hunter2", "swordfish", "a"})
		for chunk := range slices.Chunk([]byte(stream), size) {
			n, err := w.Write(chunk)
			testkit.OK(t, err)
			testkit.Equal(t, n, len(chunk))
		}
		testkit.Equal(t, out.String(), "a *** b hun*** c *** ")
		testkit.OK(t, w.Flush())
		testkit.Equal(t, out.String(), "a *** b hun*** c *** hunt")
	}
}
