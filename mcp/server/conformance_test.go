package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestConformance runs every server scenario that the official suite has for a revision, pending and draft ones too.
// Some checks give the server only half a second. So the runs take turns, and the scenario with those checks has three tries.
//
// server-sse-polling of conformance-2025 ends with two warnings and no pass. It sends Mcp-Protocol-Version: 2025-03-26
// whatever was negotiated, and that revision has no priming event or retry field. conformance-2026 sends the right header.
func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("starts Node for the conformance suite")
	}
	for _, run := range []struct{ suite, revision string }{
		{"conformance-2025", "2025-11-25"},
		{"conformance-2026", "2025-11-25"},
		{"conformance-2026", "2026-07-28"},
	} {
		t.Run(run.suite+"@"+run.revision, func(t *testing.T) {
			suite := conformanceSuite{
				node:   testkit.Tool(t, "bin/node"),
				script: testkit.Tool(t, filepath.Join("node_modules", run.suite, "dist", "index.js")),
				home:   t.TempDir(),
			}
			expected := suite.scenarios(t, run.revision)
			results, err := suite.test(t, startConformanceServer(t), run.revision, "--suite", "all")
			for tries := 1; tries < 3 && slices.ContainsFunc(results[timedScenario], conformanceCheck.failed); tries++ {
				t.Logf("%s is tried again: %v", timedScenario, err)
				var again map[string][]conformanceCheck
				again, err = suite.test(t, startConformanceServer(t), run.revision, "--scenario", timedScenario)
				results[timedScenario] = again[timedScenario]
			}
			if err != nil {
				t.Error(err)
			}
			if ran := slices.Sorted(maps.Keys(results)); !slices.Equal(ran, expected) {
				t.Errorf("the scenarios that ran are not those that the suite lists\nran:    %v\nlisted: %v", ran, expected)
			}
			judgeConformance(t, results)
		})
	}
}

const timedScenario = "server-stateless"

// conformanceCheck is an entry of the checks.json that the suite writes for each scenario.
type conformanceCheck struct {
	ID          string          `json:"id"`
	Description string          `json:"description"`
	Status      string          `json:"status"`
	Error       string          `json:"errorMessage"`
	Details     json.RawMessage `json:"details"`
}

func (c conformanceCheck) failed() bool { return c.Status == "FAILURE" }

func judgeConformance(t *testing.T, results map[string][]conformanceCheck) {
	t.Helper()
	counts := map[string]int{}
	for _, scenario := range slices.Sorted(maps.Keys(results)) {
		before := counts["SUCCESS"] + counts["WARNING"] + counts["FAILURE"]
		for _, check := range results[scenario] {
			counts[check.Status]++
			switch check.Status {
			case "SUCCESS", "INFO":
			case "WARNING", "SKIPPED":
				t.Logf("%s %s: %s: %s", check.Status, scenario, check.ID, cmp.Or(check.Error, string(check.Details)))
			default:
				t.Errorf("%s %s: %s: %s\n%s\n%s", check.Status, scenario, check.ID, check.Description, check.Error, check.Details)
			}
		}
		if counts["SUCCESS"]+counts["WARNING"]+counts["FAILURE"] == before {
			t.Errorf("%s checked nothing", scenario)
		}
	}
	t.Logf("%d scenarios; checks: %d passed, %d failed, %d warnings, %d skipped",
		len(results), counts["SUCCESS"], counts["FAILURE"], counts["WARNING"], counts["SKIPPED"])
}

// conformanceSuite is one installed release of the suite.
type conformanceSuite struct{ node, script, home string }

func (s conformanceSuite) run(t *testing.T, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*testkit.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, s.node, append([]string{s.script}, args...)...)
	command.Dir, command.Env, command.WaitDelay = s.home, []string{"HOME=" + s.home, "TMPDIR=" + s.home}, time.Second
	return command.CombinedOutput()
}

// scenarios returns the sorted names that the suite lists under a revision.
// It reads the tags of the whole list, so that it does not depend on the --spec-version filter that picks what runs.
func (s conformanceSuite) scenarios(t *testing.T, revision string) (names []string) {
	t.Helper()
	output, err := s.run(t, "list", "--server")
	for _, line := range regexp.MustCompile(`(?m)^\s+- (\S+) \[(.*)\]$`).FindAllStringSubmatch(string(output), -1) {
		if slices.Contains(strings.Split(line[2], ","), revision) {
			names = append(names, line[1])
		}
	}
	if err != nil || len(names) == 0 {
		t.Fatalf("the suite lists no scenario for %s: %v\n%s", revision, err, output)
	}
	slices.Sort(names)
	return names
}

// test runs a selection of a revision's scenarios against a URL, and returns the checks of each, even if the suite failed.
func (s conformanceSuite) test(t *testing.T, url, revision string, selection ...string) (_ map[string][]conformanceCheck, failure error) {
	t.Helper()
	dir := t.TempDir()
	if output, err := s.run(t, append([]string{"server", "--url", url, "--spec-version", revision, "--output-dir", dir}, selection...)...); err != nil {
		if _, summary, found := bytes.Cut(output, []byte("=== SUMMARY ===")); found {
			output = summary
		}
		failure = fmt.Errorf("the suite failed: %w\n%s", err, output)
	}
	folders, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	folderName := regexp.MustCompile(`^server-(.+)-\d{4}-\d\d-\d\dT.*$`)
	results := map[string][]conformanceCheck{}
	for _, folder := range folders {
		var checks []conformanceCheck
		data, err := os.ReadFile(filepath.Join(dir, folder.Name(), "checks.json"))
		if err == nil {
			err = json.Unmarshal(data, &checks)
		}
		if err != nil {
			t.Errorf("cannot read the checks in %s: %v", folder.Name(), err)
			continue
		}
		results[folderName.ReplaceAllString(folder.Name(), "$1")] = checks
	}
	return results, failure
}
