package receipt

import (
	"os"
	"testing"
)

func TestLine(t *testing.T) {
	want, err := os.ReadFile("testdata/tea.golden")
	if err != nil {
		t.Fatal(err)
	}
	if got := Line("tea", 305); got != string(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
