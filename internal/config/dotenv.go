package config

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// These bound what is read of a .env file for its secrets, since an agent may have written it.
const maxDotenvSize, maxDotenvLines = 256 << 10, 2000

// isDotenv reports whether a file's name is .env or the like, other than a sample that is meant to be committed.
func isDotenv(name string) bool {
	return (name == ".env" || strings.HasPrefix(name, ".env.")) &&
		!slices.ContainsFunc([]string{".example", ".sample", ".template", ".dist"}, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// rootDotenvSecrets returns the secrets in the .env files of the project's root. They are the user's, and may be links.
func rootDotenvSecrets(root string) (secrets []string) {
	entries, _ := os.ReadDir(root) // one that cannot be read gives none away either
	for _, entry := range entries {
		if isDotenv(entry.Name()) {
			secrets = append(secrets, dotenvSecrets(os.OpenFile, root+"/"+entry.Name())...)
		}
	}
	return secrets
}

// CheckoutSecrets returns the secrets in the .env files of a checkout, up to three folders down. It follows no link out of there.
func CheckoutSecrets(dir string) (secrets []string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, path == ".":
		case entry.IsDir() && (strings.Count(path, "/") >= 3 || slices.Contains([]string{".git", ".venv", "node_modules", "vendor", "target"}, entry.Name())):
			return fs.SkipDir
		case isDotenv(entry.Name()):
			secrets = append(secrets, dotenvSecrets(root.OpenFile, path)...)
		}
		return nil
	})
	return secrets
}

func dotenvSecrets(open func(string, int, fs.FileMode) (*os.File, error), path string) []string {
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // or a FIFO would block
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, maxDotenvSize)) // what was read still counts
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")))
	lines = lines[:min(len(lines), maxDotenvLines)]
	var variables []string
	for len(lines) > 0 {
		entry, length := map[string]string{}, 1
		if strings.Contains(lines[0], "=") {
			length = max(1, readEntry(lines, entry))
		}
		variables, lines = proc.AppendEnv(variables, entry), lines[length:]
	}
	return secret.FromDotenv(variables)
}
