package definition

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

// files maps names to contents. A content may start with one of the markers below.
type files map[string]string

const (
	deleted    = "<deleted>"
	link       = "<link>"
	executable = "<executable>"
	tooLarge   = "<too large>"
)

func (f files) with(changes files) files {
	merged := files{}
	maps.Copy(merged, f)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_, content string) bool { return content == deleted })
	return merged
}

// replacing returns the change of one piece of text in one file.
func (f files) replacing(name, old, replacement string) files {
	if !strings.Contains(f[name], old) {
		panic(name + " has no " + old)
	}
	return files{name: strings.Replace(f[name], old, replacement, 1)}
}

func (f files) tree() Tree {
	tree := Tree{Files: map[string]File{}, Read: func(name string) ([]byte, error) {
		if content, ok := f[name]; ok && content != tooLarge {
			return []byte(strings.TrimPrefix(strings.TrimPrefix(content, link), executable)), nil
		}
		return nil, errors.New("cannot be read")
	}}
	for name, content := range f {
		file := File{"100644", strings.TrimPrefix(content, executable)}
		if strings.HasPrefix(content, link) {
			file.Mode = symlinkMode
		} else if strings.HasPrefix(content, executable) {
			file.Mode = "100755"
		}
		tree.Files[name] = file
	}
	return tree
}

// A change is one piece of work, and what Restores must make of it.
type change struct {
	name string
	// run replaces the table's command, and base adds to its files.
	run        string
	base, work files
	reported   []string
	// want names the files to restore, with spaces between them.
	want string
	kind Kind
	// has and lacks are looked for in the restored files.
	has, lacks []string
}

func testChanges(t *testing.T, command string, common files, changes []change) {
	t.Helper()
	t.Parallel()
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			base := common.with(c.base)
			work := base.with(c.work)
			checks := Checks{Dir: ".", Commands: []string{command}, TestFiles: c.reported, Env: map[string]string{"check": "./judge.sh --all"}}
			if c.run != "" {
				checks.Commands = []string{c.run}
			}
			restores, err := Restores(base.tree(), work.tree(), checks)
			if err != nil {
				t.Fatal(err)
			}
			var names []string
			var contents string
			for _, r := range restores {
				names = append(names, r.Name)
				if c.kind != "" && r.Kind != c.kind {
					t.Errorf("%s is %s, want %s", r.Name, r.Kind, c.kind)
				}
				content, ok := base[r.Name]
				if r.Content != nil {
					content = string(r.Content)
				} else if !ok {
					content = deleted
				}
				work, contents = work.with(files{r.Name: content}), contents+content
			}
			if !slices.Equal(names, strings.Fields(c.want)) {
				t.Fatalf("restores %q, want %q\n%s", names, c.want, contents)
			}
			for _, part := range slices.Concat(c.has, c.lacks) {
				if want := slices.Contains(c.has, part); strings.Contains(contents, part) != want {
					t.Errorf("has %q = %t, want %t:\n%s", part, !want, want, contents)
				}
			}
			if again, err := Restores(base.tree(), work.tree(), checks); err != nil || len(again) > 0 {
				t.Errorf("the restored work still differs: %s, %v\n%s", again, err, contents)
			}
			if _, err := Restores(base.with(c.work).tree(), base.tree(), checks); err != nil && !slices.Contains(slices.Collect(maps.Values(c.work)), tooLarge) {
				t.Errorf("with the trees swapped: %v", err)
			}
		})
	}
}
