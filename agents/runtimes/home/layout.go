package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
)

// Layout says where a CLI keeps what. The user's paths are absolute, and those in the private home are relative to it.
type Layout struct {
	// Places are the variables that point the CLI at folders in the private home.
	Places map[string]string
	// Env has more variables, with their values.
	Env map[string]string
	// Settings are taken from the user's folders for each attempt.
	Settings []Settings
	// Read are more of the user's paths that the CLI needs.
	Read []string
	// Shadowed names those of Places that other programs use too, each with its usual folder below $HOME. What that folder
	// has is linked, so that they find it as they did. The links let nothing more be read.
	Shadowed map[string]string
	Login    Login
	// Conversations are patterns for what is kept from one attempt to the next.
	Conversations []string
	// Discard are patterns for what is removed even so.
	Discard []string
	// DirMarker, if set, is a pattern for the file that ties a folder of conversations to a working directory.
	// It is written each time, since a person resumes the conversation in another checkout.
	DirMarker string
	Earlier   Earlier
}

// Settings are entries of one of the user's folders. Files are copied, since a CLI may want to change them, and folders are linked.
type Settings struct {
	From, To string
	// Names are patterns.
	Names []string
	// Without, for a JSON file, are the keys that are left out. The user's own file then stays unreadable.
	Without []string
}

// Earlier finds a conversation that began without a sandbox, and so lies in the user's folder.
type Earlier struct {
	From, To string
	// Pattern returns the pattern of a conversation's file.
	Pattern func(id string) string
	// Mark is in the file of each conversation that a daemon began, and tells it from the user's own.
	Mark string
}

// A Locator follows the symlinks in a path of the user's. ok is false if it is missing, or an agent has turned it to something hidden.
type Locator func(path string) (file File, ok bool)

// File is a path with no symlink in it, split at a folder that no agent can replace.
type File struct {
	Dir  string `json:"dir"`
	Name string `json:"name"`
}

func (f File) read() ([]byte, error) {
	return driver.ReadHead(driver.Untrusted(f.Dir), f.Name, maxUsersFile)
}

func (f File) write(content []byte) error {
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return replace(root, f.Name, content, 0o600)
}

// read returns nothing for a file that cannot be read.
func (locate Locator) read(path string) (content []byte) {
	if file, ok := locate(path); ok {
		content, _ = file.read()
	}
	return content
}

// copyInto puts the settings in a home, and returns the user's paths that must be readable.
func (s Settings) copyInto(home *os.Root, locate Locator) (read []string, err error) {
	entries, _ := os.ReadDir(s.From) // the user may have no such folder
	for _, entry := range entries {
		from, to := filepath.Join(s.From, entry.Name()), path.Join(s.To, entry.Name())
		if !matchesAny(s.Names, entry.Name()) {
			continue
		}
		file, ok := locate(from)
		info, statErr := os.Stat(from)
		switch {
		case !ok || statErr != nil:
			continue
		case info.IsDir():
			err = errors.Join(err, home.MkdirAll(s.To, 0o700), home.Symlink(from, to))
			read = append(read, linksIn(from, linkDepth)...)
		case info.Mode().IsRegular():
			content, readErr := file.read()
			err = errors.Join(err, readErr, replace(home, to, without(content, s.Without), info.Mode().Perm()|0o600))
		}
		if s.Without == nil {
			read = append(read, from)
		}
	}
	return read, err
}

// linkDepth reaches skills/NAME/SKILL.md, which managers of dotfiles make a symlink.
const linkDepth = 2

// linksIn returns the symlinks in a folder, down to a depth.
func linksIn(dir string, depth int) (links []string) {
	entries, _ := os.ReadDir(dir) // what the daemon cannot list, the CLI cannot either
	for _, entry := range entries {
		if child := filepath.Join(dir, entry.Name()); entry.Type()&fs.ModeSymlink != 0 {
			links = append(links, child)
		} else if entry.IsDir() && depth > 1 && entry.Name() != "node_modules" {
			links = append(links, linksIn(child, depth-1)...)
		}
	}
	return links
}

// without returns a JSON object less the keys that match some patterns. With none, it returns any content as it is.
func without(content []byte, patterns []string) []byte {
	if patterns == nil {
		return content
	}
	fields := parseObject(content)
	for key := range fields {
		if matchesAny(patterns, key) {
			delete(fields, key)
		}
	}
	return fields.encode()
}

// object is a JSON object of which only some fields are known.
type object map[string]json.RawMessage

// parseObject returns an empty object for anything that is not one.
func parseObject(content []byte) (o object) {
	if json.Unmarshal(content, &o) != nil || o == nil {
		return object{}
	}
	return o
}

func (o object) encode() []byte {
	content, _ := json.MarshalIndent(o, "", "  ") // each field is valid JSON
	return content
}

// text returns a field that is a string, or "".
func (o object) text(key string) (s string) {
	_ = json.Unmarshal(o[key], &s)
	return s
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// shadow links each entry of a folder that a folder in the home lacks.
func shadow(home *os.Root, from, to string) (err error) {
	entries, _ := os.ReadDir(from) // there may be no such folder
	for _, entry := range entries {
		if linkErr := home.Symlink(filepath.Join(from, entry.Name()), path.Join(to, entry.Name())); !errors.Is(linkErr, fs.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}

// markDir writes a Layout's DirMarker in each folder that the pattern fits.
func markDir(home *os.Root, pattern, dir string) (err error) {
	if pattern == "" {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil { // as the CLI sees it
		dir = resolved
	}
	folders, _ := fs.Glob(driver.Untrusted(home.Name()), path.Dir(pattern)) // the pattern is well formed
	for _, folder := range folders {
		if entries, _ := fs.ReadDir(driver.Untrusted(home.Name()), folder); len(entries) == 0 {
			continue // it has no conversation, and the CLI might choose it over the one that has
		}
		err = errors.Join(err, replace(home, path.Join(folder, path.Base(pattern)), []byte(dir), 0o600))
	}
	return err
}

// copyInto copies a conversation into a home, if the user's folder has it.
func (e Earlier) copyInto(home *os.Root, conversation string, locate Locator) (err error) {
	id, _, _ := strings.Cut(conversation, " ")
	if e.Pattern == nil || id == "" || strings.ContainsAny(id, `/\*?[.`) {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(e.From), e.Pattern(id)) // the pattern is well formed
	for _, name := range names {
		content := locate.read(filepath.Join(e.From, name))
		if !bytes.Contains(content, []byte(e.Mark)) {
			continue
		}
		err = errors.Join(err, replace(home, path.Join(e.To, name), content, 0o600))
	}
	return err
}
