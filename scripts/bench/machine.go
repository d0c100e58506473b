package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	sqlite3 "github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

func (b *bench) describeSetup() string {
	memory, _ := procKiB("/proc/meminfo", "MemTotal")
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	disk, _ := output(exec.Command("findmnt", "--noheadings", "--output", "FSTYPE", "--target", b.cache))
	sqlite, _, _ := sqlite3.Version()
	line := fmt.Sprintf("Medians of %d interleaved repeats on %d cores of %s, %.0f GiB, Linux %s, %s; %s, SQLite %s, River %s, go-sdk %s, npm claude-flow %s. Command: `%s`.",
		b.repeats, runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH), memory/(1<<20),
		strings.TrimSpace(string(kernel)), cmp.Or(disk, "an unknown file system"), runtime.Version(), sqlite,
		moduleVersion("github.com/riverqueue/river"), moduleVersion("github.com/modelcontextprotocol/go-sdk"), npmVersion,
		strings.Join(append([]string{"go run -C scripts/bench ."}, os.Args[1:]...), " "))
	if b.profile != "" {
		line += " Our daemon ran inside the benchmark's binary, under the profiler."
	}
	return line
}

func moduleVersion(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return "unknown"
}

// procField returns "" if the file or the field is missing.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procKiB(path, name string) (float64, error) {
	return strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
}

func residentKiB(pid int) (float64, error) {
	return procKiB(fmt.Sprintf("/proc/%d/status", pid), "VmRSS")
}

// cpuTime reads a process's own clock, since /proc counts in ticks too coarse for 0.1% of a few seconds.
func cpuTime(pid int) (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used) // the id that clock_getcpuclockid(3) gives
	return time.Duration(used.Nano()), err
}

func children(pid int) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if child, err := strconv.Atoi(filepath.Base(filepath.Dir(path))); err == nil && procField(path, "PPid") == strconv.Itoa(pid) {
			pids = append(pids, child)
		}
	}
	return pids
}
