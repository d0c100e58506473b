package setup

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/document"
)

// Register lists this program in an editor's file for the project. All else in the file keeps its place and its comments.
// An existing entry for this program is changed only where it no longer points to this binary and project.
func Register(root, editorName string, self Server) (Outcome, error) {
	e := editors[slices.Index(Editors(), editorName)]
	path := filepath.Join(root, e.file)
	source, servers, err := e.read(path)
	if err != nil {
		return Outcome{}, err
	}
	out, name := Outcome{File: e.file, Action: "updated"}, "claude-flow"
	var listed Server
	for ; servers[name] != nil; name += "-go" {
		_ = json.Unmarshal(servers[name], &listed) // an entry that does not decode is another program's
		if listed.isThisProgram() || listed.Command == self.Command {
			break
		}
		out.Detail = "; another program has the name claude-flow there"
		listed = Server{}
	}
	if e.name == "vscode" {
		self.Type = "stdio"
	}
	out.Detail = "serves the tools as " + name + out.Detail + e.note
	if listed.Command != "" {
		self = updatedEntry(listed, self)
		if reflect.DeepEqual(self, listed) {
			return Outcome{File: e.file, Action: "kept"}, nil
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
		out.Action = "created"
	}
	return out, document.Rewrite(path, edited)
}

// updatedEntry returns listed with the program and paths of self, keeping its other arguments.
// A command that resolves to self on PATH stays as it is written.
func updatedEntry(listed, self Server) Server {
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
