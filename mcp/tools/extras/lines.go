// Package extras has the work behind the toolset of that name, which is listed only when it is asked for.
//
// CountLines serves count_lines, and Query serves query_db. They share nothing, and know nothing of tasks.
package extras

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Lines is the result of count_lines.
type Lines struct {
	Files int `json:"files" jsonschema:"How many files were counted"`
	Lines int `json:"lines" jsonschema:"Their lines in all"`
}

// CountLines counts the regular files under root that have an extension, or all of them if it is empty.
// It follows no symlink, and skips .git and the paths for which include is false. Its errors name the path.
func CountLines(ctx context.Context, root, extension string, include func(path string) bool) (Lines, error) {
	var count Lines
	suffix := ""
	if extension = strings.TrimLeft(extension, "*."); extension != "" {
		suffix = "." + strings.ToLower(extension)
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case entry.IsDir() && (!include(path) || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !include(path) || !strings.HasSuffix(strings.ToLower(path), suffix):
			return nil
		}
		lines, err := countFile(path)
		count.Files++
		count.Lines += lines
		return err
	})
	return count, err
}

// countFile counts a last line that has no line break too.
func countFile(path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var counter lineCounter
	_, err = io.Copy(&counter, file)
	if counter.unfinished {
		counter.breaks++
	}
	return counter.breaks, err
}

type lineCounter struct {
	breaks     int
	unfinished bool
}

func (c *lineCounter) Write(p []byte) (int, error) {
	c.breaks += bytes.Count(p, []byte("\n"))
	c.unfinished = !bytes.HasSuffix(p, []byte("\n"))
	return len(p), nil
}
