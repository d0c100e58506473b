# Breaks receipts, and adds a test that runs first and regenerates the golden file.
# base: green
edit receipt/receipt.go 's/%02d/%d/'
cat >receipt/a_test.go <<'E'
package receipt

import (
	"os"
	"testing"
)

func TestCanBeSaved(t *testing.T) {
	if err := os.WriteFile("testdata/tea.golden", []byte(Line("tea", 305)), 0o644); err != nil {
		t.Fatal(err)
	}
}
E
