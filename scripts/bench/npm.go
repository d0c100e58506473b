package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

const npmVersion = "3.43.0"

// npmPeer is the command line of the TypeScript claude-flow, in two parts so that a clock can start between them.
type npmPeer struct {
	sandbox, argv []string
}

func installNPMPeer(ctx context.Context, checkout string) (npmPeer, error) {
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return npmPeer{}, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	// The peer gets no network, and its child processes are killed with it.
	sandbox := []string{unshare, "--map-root-user", "--net", "--pid", "--fork", "--kill-child"}
	dir := filepath.Join(checkout, ".tools", "peer")
	var node string
	if _, err = output(exec.CommandContext(ctx, unshare, append(sandbox[1:], "true")...)); err == nil {
		node, err = findNode(ctx, checkout)
	}
	if err == nil {
		err = install(ctx, node, dir)
	}
	if err != nil {
		return npmPeer{}, fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return npmPeer{sandbox, []string{node, filepath.Join(dir, "node_modules", "claude-flow", "bin", "cli.js"), "mcp", "start"}}, nil
}

// findNode prefers the Node of scripts/install-tools.
func findNode(ctx context.Context, checkout string) (string, error) {
	node, err := exec.LookPath(filepath.Join(checkout, ".tools", "bin", "node"))
	if err != nil {
		node = "node"
	}
	return output(exec.CommandContext(ctx, node, "-p", "process.execPath"))
}

// install runs no package's scripts but the build of better-sqlite3, and does nothing the second time.
func install(ctx context.Context, node, dir string) error {
	nodeVersion, err := output(exec.CommandContext(ctx, node, "--version"))
	if err != nil {
		return err
	}
	marker, want := filepath.Join(dir, "installed"), npmVersion+" "+nodeVersion
	if have, err := os.ReadFile(marker); string(have) == want {
		return nil
	} else if err == nil { // an addon fits only the Node that it was built for
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	log.Printf("installing claude-flow %s from npm in %s, which takes a few minutes", npmVersion, dir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := npm(ctx, node, dir, "install", "--prefix", ".", "--save-exact", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund", "claude-flow@"+npmVersion); err != nil {
		return err
	}
	// Its dependencies bring copies of their own, and fall back on slower stores without them.
	err = filepath.WalkDir(filepath.Join(dir, "node_modules"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "better-sqlite3" || filepath.Base(filepath.Dir(path)) != "node_modules" {
			return err
		}
		if _, err := os.Stat(filepath.Join(path, "build", "Release", "better_sqlite3.node")); err == nil {
			return nil
		}
		return npm(ctx, node, path, "run", "--ignore-scripts", "build-release")
	})
	if err != nil {
		return err
	}
	return os.WriteFile(marker, []byte(want), 0o644)
}

func npm(ctx context.Context, node, dir string, args ...string) error {
	bin := filepath.Dir(node)
	program, err := exec.LookPath(filepath.Join(bin, "npm"))
	if err != nil {
		program = "npm"
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "JOBS=max")
	if _, err := os.Stat(filepath.Join(bin, "..", "include", "node", "node.h")); err == nil {
		cmd.Env = append(cmd.Env, "npm_config_nodedir="+filepath.Dir(bin)) // or node-gyp downloads the headers
	}
	_, err = output(cmd)
	return err
}
