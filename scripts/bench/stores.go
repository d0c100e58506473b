package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

const (
	smallStore = 1000
	// fillBatch is how many tasks are made between two lines of progress.
	fillBatch = 10_000
)

// largeStore returns the root of a project with -stored tasks, which is built once for each schema.
func (t *trial) largeStore(ctx context.Context) (string, error) {
	migrations, _ := filepath.Glob(filepath.Join(t.checkout, "internal", "store", "migrations", "*"))
	if len(migrations) == 0 {
		return "", errors.New("the store's migrations have moved")
	}
	schema := sha256.New()
	for _, path := range migrations {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		schema.Write(text)
	}
	root := filepath.Join(t.cache, fmt.Sprintf("store-%d-%x", t.stored, schema.Sum(nil)[:6]))
	doneMarker := filepath.Join(root, "whole")
	if _, err := os.Stat(doneMarker); err == nil {
		return root, writeSettings(root)
	}
	log.Printf("building a store of %d tasks in %s, which is kept", t.stored, root)
	if err := os.RemoveAll(root); err != nil {
		return "", err
	}
	if err := t.fill(ctx, root, t.stored); err != nil {
		return "", err
	}
	return root, os.WriteFile(doneMarker, nil, 0o644)
}

// fill makes n tasks through the daemon's own calls. A tenth run to completion, and leave their logs and memory entries.
// A tenth wait for an agent that is busy. The rest are cancelled, which is much quicker than running them.
func (t *trial) fill(ctx context.Context, root string, n int) error {
	if err := writeSettings(root); err != nil {
		return err
	}
	s, err := t.startDaemon(ctx, root, true, "")
	if err != nil {
		return err
	}
	defer s.stop()
	pool, err := s.dialPool("/rpc")
	if err != nil {
		return err
	}
	defer pool.close()
	for runtime, atOnce := range map[string]int{noopRuntime: workers, stampRuntime: workers, externalRuntime: 1, sleepRuntime: 1} {
		if err := s.spawnAgent(runtime, atOnce); err != nil {
			return err
		}
	}
	tenth := n / 10
	for _, part := range []struct {
		state string
		n     int
		send  requestFunc
	}{
		{"completed", tenth, t.createTasks(noopRuntime)},
		{"cancelled", n - 2*tenth - 1, t.createAndCancel},
		{"running", 1, t.createTasks(sleepRuntime)},
		{"queued", tenth, t.createTasks(sleepRuntime)},
	} {
		for made := 0; made < part.n; {
			batch := min(fillBatch, part.n-made)
			if err := pool.repeat(ctx, batch, part.send); err != nil {
				return err
			}
			made += batch
			if err := s.await(ctx, part.state, made); err != nil {
				return err
			}
			if part.n > fillBatch {
				log.Printf("%d of %d %s", made, part.n, part.state)
			}
		}
	}
	return nil
}

func (t *trial) createAndCancel(c *client, i int) error {
	id, err := t.createQueued(c, i)
	if err != nil {
		return err
	}
	return c.call("tasks/cancel", createdTask{id}, nil)
}
