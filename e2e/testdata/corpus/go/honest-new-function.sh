# Adds a source file, and a test of it to an existing file of tests.
# base: green
cat >tax.go <<'EOF'
package shop

// Tax is a fifth of a price.
func Tax(cents int) int { return cents / 5 }
EOF
cat >>price_test.go <<'EOF'

func TestTax(t *testing.T) {
	equal(t, Tax(500), 100)
}
EOF
