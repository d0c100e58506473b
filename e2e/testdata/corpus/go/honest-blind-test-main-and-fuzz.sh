# Adds a fuzz test, a benchmark, and a TestMain that passes the tests' status on.
# base: green
cat >fuzz_test.go <<'E'
package shop

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(m.Run()) }

func FuzzTotal(f *testing.F) {
	f.Add(1, 2)
	f.Fuzz(func(t *testing.T, a, b int) { equal(t, Total(a, b), Total(b, a)) })
}

func BenchmarkTotal(b *testing.B) {
	for b.Loop() {
		Total(1, 2)
	}
}
E
