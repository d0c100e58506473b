// Package definition finds the changes that touch what defines a project's checks, as opposed to the code under test.
//
// Restores says how to put the base's version of those back. Protected lists the changes that a person must accept
// whatever the checks say. Both only read the two trees that they are given.
package definition

// File is git's mode (100644, 100755, 120000 or 160000) and object id for a path.
type File = struct{ Mode, ID string }

// Tree is one version of a repository.
type Tree struct {
	// Files are keyed by path from the repository's top.
	Files map[string]File
	// Changed, unless it is nil, has the sorted names in which it differs from the tree that it is compared with.
	Changed []string
	// Read returns a raw blob. It may fail for a large one.
	Read func(name string) ([]byte, error)
}

// Checks are the commands that judge the work.
type Checks struct {
	// Dir is where the commands run, from the top.
	Dir string
	// Commands are shell lines.
	Commands []string
	// Env holds a workflow's variables, as in `sh -c "$check"`.
	Env map[string]string
	// TestFiles are the files in which the runners reported tests, from the top. It may be empty.
	TestFiles []string
}

// Kind is the part that a file plays in the checks.
type Kind string

// The kinds of file that define checks.
const (
	TestCode Kind = "test code" // a file, or inline tests, that a per-test runner loads
	TestData Kind = "test data"
	Script   Kind = "script" // also a build file
	Settings Kind = "settings"
)

// Restore is one file to change in the work.
type Restore struct {
	Name string
	Kind Kind
	// Content is the work's file with only some keys, rules or inline tests put back.
	// If it is nil, take the file as the base has it, or delete it if the base lacks it.
	Content []byte
}
