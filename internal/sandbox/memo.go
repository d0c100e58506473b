package sandbox

import (
	"hash/maphash"
	"os"
	"slices"
	"sync"

	"github.com/claudeflow/claude-flow/internal/project"
)

// A memo remembers what is slow to find out, for each of a few keys.
type memo[T any] struct {
	mu      sync.Mutex
	entries map[uint64]memoEntry[T]
}

type memoEntry[T any] struct {
	value T
	fresh func() bool
}

// get returns the value for a key. It calls find if there is none, or if the function that came with the value says that it is stale.
func (m *memo[T]) get(key uint64, find func() (_ T, fresh func() bool, _ error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, ok := m.entries[key]; ok && entry.fresh() {
		return entry.value, nil
	}
	value, fresh, err := find()
	if err != nil {
		return value, err
	}
	if m.entries == nil || len(m.entries) >= 64 {
		m.entries = map[uint64]memoEntry[T]{}
	}
	m.entries[key] = memoEntry[T]{value, fresh}
	return value, nil
}

var keySeed = maphash.MakeSeed()

// key identifies a Config together with some more words.
func (c Config) key(more ...string) uint64 {
	var hash maphash.Hash
	hash.SetSeed(keySeed)
	places := []string{c.Project.Root, c.Project.State, project.UserDir(), os.TempDir()}
	for _, list := range [][]string{places, c.Environ, c.Private, c.Settings.Read, c.Settings.Write, more} {
		maphash.WriteComparable(&hash, len(list))
		for _, word := range list {
			maphash.WriteComparable(&hash, word)
		}
	}
	return hash.Sum64()
}

// A stamp tells whether a file has been made, changed or removed.
type stamp struct {
	path           string
	size, modified int64
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{path: path}
	}
	return stamp{path, info.Size(), info.ModTime().UnixNano()}
}

func unchanged(stamps []stamp) bool {
	return !slices.ContainsFunc(stamps, func(s stamp) bool { return stampOf(s.path) != s })
}
