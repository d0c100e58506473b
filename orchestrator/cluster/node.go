// Package cluster knows which daemons share a store, and which workers take its attempts.
//
// Each node has a row that it must keep renewing, by the database's clock. A daemon's leases last as long as its
// row does, and Presence renews that row. A worker's row says what it can run and how much. Temporal decides whether its
// attempts are alive, though the dispatcher revokes those of a worker that has had no row for a whole coordination.leaseTime.
//
// Topology is the cluster as the rest of the daemon sees it. What a daemon and its workers send each other is in protocol.go and host.go.
package cluster

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
)

// Kind is what a node is.
type Kind string

// The kinds.
const (
	Daemon Kind = "daemon"
	Worker Kind = "worker"
)

// Node is a daemon of a shared store, or a worker.
type Node struct {
	ID       string    `json:"id" jsonschema:"Its id"`
	Kind     Kind      `json:"kind" jsonschema:"daemon or worker"`
	Name     string    `json:"name" jsonschema:"Its machine and folder"`
	Runtimes []string  `json:"runtimes" jsonschema:"The runtimes whose programs it has"`
	Places   int       `json:"places,omitempty" jsonschema:"How many attempts a worker takes at once"`
	Queue    string    `json:"queue,omitempty" jsonschema:"The Temporal task queue that a worker shares with those that have the same runtimes"`
	Draining bool      `json:"draining,omitempty" jsonschema:"It is stopping, and starts no more"`
	Problem  string    `json:"problem,omitempty" jsonschema:"Why a worker takes no work for now"`
	HasFleet bool      `json:"hasFleet,omitempty" jsonschema:"A daemon sends its attempts to workers"`
	Alone    bool      `json:"alone,omitempty" jsonschema:"Its branches are on no remote, so no other daemon may join"`
	Since    time.Time `json:"since" jsonschema:"When it joined"`

	ExpiresAt time.Time `json:"expiresAt" jsonschema:"When it counts as gone, unless it is heard from"`
}

// Takes reports whether the node would start work on a runtime, which is empty for work that needs none.
func (n *Node) Takes(runtime string) bool {
	return !n.Draining && (runtime == "" || slices.Contains(n.Runtimes, runtime))
}

// NoWorker says why none of the nodes in a list takes work from a fleet, and what to do. It is empty if one does.
func NoWorker(list []*Node) string {
	if slices.ContainsFunc(list, func(n *Node) bool { return n.Kind == Worker && n.Takes("") }) {
		return ""
	}
	for _, n := range list {
		if n.Problem != "" {
			return "the worker at " + n.Name + " takes no work: " + n.Problem + "; start Temporal, or correct the worker's --temporal"
		}
	}
	return "no worker is running, or all are stopping; start one with `claude-flow worker`"
}

// All returns the nodes, the oldest first, including those that have expired but not been removed yet.
func All(tx *store.Tx) ([]*Node, error) {
	list, err := store.CachedDocs[Node](tx, "nodes", "ORDER BY id")
	slices.SortStableFunc(list, func(a, b *Node) int { return a.Since.Compare(b.Since) })
	return list, fault.Wrap(err, "cannot read the nodes")
}

// Live returns the nodes that have not expired, the oldest first.
func Live(tx *store.Tx) ([]*Node, error) {
	list, err := All(tx)
	return slices.DeleteFunc(list, func(n *Node) bool { return n.expired(tx) }), err
}

func (n *Node) expired(tx *store.Tx) bool { return !n.ExpiresAt.After(tx.Now) }

// Find returns the node in a list that has an id, or nil.
func Find(list []*Node, id string) *Node {
	if i := slices.IndexFunc(list, func(n *Node) bool { return n.ID == id }); i >= 0 {
		return list[i]
	}
	return nil
}

// Join stores a node until leaseTime from now. It announces a node that is new, or can now take work that it could not.
func Join(tx *store.Tx, n *Node, leaseTime time.Duration) error {
	live, err := Live(tx)
	if err != nil {
		return err
	}
	was := cmp.Or(Find(live, n.ID), &Node{Since: tx.Now})
	n.Since, n.ExpiresAt = was.Since, tx.Now.Add(leaseTime)
	err = tx.Exec("INSERT INTO nodes (id, expires_at, doc) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, doc = excluded.doc",
		n.ID, n.ExpiresAt.UnixMilli(), store.JSON{V: n})
	unchanged := was.ID != "" && was.Queue == n.Queue && was.Places == n.Places && (n.Draining || !was.Draining)
	if err != nil || unchanged {
		return fault.Wrap(err, "cannot store the node %s", n.ID)
	}
	return events.Append(tx, "system:joined", n.ID, n)
}

// Leave removes a node.
func Leave(tx *store.Tx, id string) error { return remove(tx, "id = ?", id) }

// Expire removes the nodes that have expired. One that is renewed at that very moment stays.
func Expire(tx *store.Tx) error {
	list, err := All(tx)
	if !slices.ContainsFunc(list, func(n *Node) bool { return n.expired(tx) }) {
		return err
	}
	return remove(tx, "expires_at <= ?", tx.Now.UnixMilli())
}

func remove(tx *store.Tx, where string, arg any) error {
	gone, err := store.Docs[Node](tx, "DELETE FROM nodes WHERE "+where+" RETURNING doc", arg)
	for _, n := range gone {
		if err := events.Append(tx, "system:left", n.ID, n); err != nil {
			return err
		}
	}
	return fault.Wrap(err, "cannot remove a node")
}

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
