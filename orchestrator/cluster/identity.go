package cluster

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

const seedFile = "node"

// Identify returns the node that owns a project's state folder. Its id is the same after a restart, and differs for a copy of the folder.
func Identify(p project.Project, kind Kind) (Node, error) {
	seed, err := os.ReadFile(p.File(seedFile))
	if errors.Is(err, fs.ErrNotExist) {
		seed = []byte(rand.Text())
		err = p.Save(seedFile, seed)
	}
	if err != nil {
		return Node{}, fault.Wrap(err, "cannot read or save the id of this %s", kind)
	}
	host, err := os.Hostname()
	if err != nil {
		return Node{}, fault.Wrap(err, "cannot read the machine's name")
	}
	id := string(kind) + "_" + strings.ToUpper(store.Hash(host + "\n" + p.State + "\n" + string(seed))[:16])
	return Node{ID: id, Kind: kind, Name: host + ":" + p.Root}, nil
}
