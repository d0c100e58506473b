package acp

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
)

// maxSettings is the most that is read of an agent's settings.
const maxSettings = 16 << 20

// foldersUpFrom returns a folder and all those above it, with symlinks resolved.
func foldersUpFrom(dir string) []string {
	folders := []string{resolved(dir)}
	for last := folders[0]; filepath.Dir(last) != last; last = filepath.Dir(last) {
		folders = append(folders, filepath.Dir(last))
	}
	return folders
}

// resolved follows the symlinks in a path, if it can.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// readFile reads only a regular file, since a FIFO would block.
func readFile(path string) ([]byte, error) {
	dir, name := filepath.Split(resolved(path))
	return driver.ReadHead(driver.Untrusted(dir), name, maxSettings)
}

// readSettings decodes a file of JSON that may have comments.
func readSettings(path string, settings any) error {
	content, err := readFile(path)
	if err != nil {
		return err
	}
	return parseSettings(content, settings)
}

// parseSettings decodes JSON that may have comments, or be empty.
func parseSettings(content []byte, settings any) error {
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	if len(content) == 0 {
		return nil
	}
	content, err := hujson.Standardize(append(content, '\n'))
	if err != nil {
		return err
	}
	return json.Unmarshal(content, settings)
}
