package definition

import "strings"

// Restores returns, sorted by name, what to change in work so that base defines its checks.
func Restores(base, work Tree, _ Checks) ([]Restore, error) {
	var restores []Restore
	for _, name := range changedFiles(base, work) {
		switch slashed := "/" + name; {
		case strings.Contains(slashed, "/testdata/"):
			restores = append(restores, Restore{Name: name, Kind: TestData})
		case strings.HasSuffix(name, "_test.go"), strings.Contains(name, ".test."), strings.Contains(slashed, "/test_"), strings.Contains(slashed, "/tests/"), strings.Contains(slashed, "/test/"):
			restores = append(restores, Restore{Name: name, Kind: TestCode})
		case name == "test.sh", name == "check.sh", name == "Makefile":
			restores = append(restores, Restore{Name: name, Kind: Script})
		}
	}
	return restores, nil
}
