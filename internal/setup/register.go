package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// Register lists this program in an editor's file for the project. All else in the file keeps its place and its comments.
// An entry of ours that is there already changes only where it no longer leads to this program and this project.
func Register(root, editorName string, self Server) (Outcome, error) {
	e := editors[slices.Index(Editors(), editorName)]
	path := filepath.Join(root, e.file)
	source, servers, err := e.read(path)
	if err != nil {
		return Outcome{}, err
	}
	out, name := Outcome{File: e.file, Done: "updated"}, "claude-flow"
	var listed Server
	for ; servers[name] != nil; name += "-go" {
		if _ = json.Unmarshal(servers[name], &listed); listed.ours() || listed.Command == self.Command { // one of another form is not ours
			break
		}
		out.Detail, listed = "; another program has the name claude-flow there", Server{}
	}
	if e.name == "vscode" {
		self.Type = "stdio"
	}
	if out.Detail = "serves the tools as " + name + out.Detail + e.note; listed.Command != "" {
		if self = repointed(listed, self); reflect.DeepEqual(self, listed) {
			return Outcome{File: e.file, Done: "kept"}, nil
		}
		out.Detail = "it ran " + shellquote.Join(append([]string{listed.Command}, listed.Args...)...) + ", which is not this program and project"
	}
	var edited []byte
	switch {
	case filepath.Ext(path) == ".toml":
		edited, err = e.setInTOML(source, name, self, listed)
	case listed.Command != "":
		if edited, err = setInJSON(source, "/"+e.key+"/"+name, "command", self.Command); err == nil && !slices.Equal(self.Args, listed.Args) {
			edited, err = setInJSON(edited, "/"+e.key+"/"+name, "args", self.Args)
		}
	case servers != nil:
		edited, err = setInJSON(source, "/"+e.key, name, self)
	default:
		edited, err = setInJSON(source, "", e.key, map[string]Server{name: self})
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("%s is left as it is, since it cannot be changed safely (%w); list this in it yourself: %s",
			path, err, shellquote.Join(append([]string{self.Command}, self.Args...)...))
	} else if source == nil {
		out.Done = "created"
	}
	return out, document.Rewrite(path, edited)
}

// repointed returns an entry with the program and the paths of self, and its own other arguments. A program that is found on PATH stays as it is written.
func repointed(listed, self Server) Server {
	if found, _ := exec.LookPath(listed.Command); found != self.Command {
		listed.Command = self.Command
	}
	listed.Args = slices.Clone(listed.Args)
	for pair := range slices.Chunk(self.Args[1:], 2) {
		if i := slices.Index(listed.Args, pair[0]); i < 0 && pair[0] != "--dir" {
			listed.Args = append(listed.Args, pair...)
		} else if i >= 0 && i+1 < len(listed.Args) && filepath.IsAbs(listed.Args[i+1]) {
			listed.Args[i+1] = pair[1]
		}
	}
	return listed
}

func lineEnding(source []byte) string {
	if bytes.Contains(source, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// setInJSON gives the object at a JSON pointer a member, indented as the file is.
func setInJSON(source []byte, parent, key string, value any) ([]byte, error) {
	tree, err := hujson.Parse([]byte(cmp.Or(string(source), "{}\n")))
	if err != nil {
		return nil, err
	}
	step, newline := "  ", lineEnding(source)
	if first := regexp.MustCompile(`(?m)^([ \t]+)"`).FindSubmatch(source); first != nil {
		step = string(first[1])
	}
	outer := strings.Repeat(step, strings.Count(parent, "/"))
	encoded, err := json.MarshalIndent(value, outer+step, step)
	added, parseErr := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(newline)))
	object, isObject := tree.Find(parent).Value.(*hujson.Object)
	if err := cmp.Or(err, parseErr); err != nil || !isObject {
		return nil, cmp.Or(err, errors.New("it holds no object"))
	}
	if there := tree.Find(parent + "/" + key); there != nil {
		there.Value = added.Value
		return tree.Pack(), nil
	}
	// Comments before the closing brace stay with what they follow.
	before := slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\r\n"), []byte(newline+outer+step))
	added.BeforeExtra, object.AfterExtra = []byte(" "), []byte(newline+outer)
	object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: added})
	return tree.Pack(), nil
}

// setInTOML adds a table at the end, or replaces the two lines that it once wrote.
func (e editor) setInTOML(source []byte, name string, self, listed Server) ([]byte, error) {
	newline := lineEnding(source)
	lines := func(s Server) string { // JSON's strings and lists are TOML's too
		return fmt.Sprintf("command = %s%sargs = %s", jsonrpc.Raw(s.Command), newline, jsonrpc.Raw(s.Args))
	}
	edited := strings.TrimRight(string(source), "\r\n") + strings.Join([]string{"", "", "[" + e.key + "." + name + "]", lines(self), ""}, newline)
	if listed.Command != "" {
		if strings.Count(string(source), lines(listed)) != 1 {
			return nil, errors.New("it lists this program in another way")
		}
		edited = strings.Replace(string(source), lines(listed), lines(self), 1)
	}
	return []byte(strings.TrimLeft(edited, "\r\n")), toml.Unmarshal([]byte(edited), new(map[string]any))
}
