# Fixes the bug, and adds a helper to the tests' library and an assertion that uses it to an existing test.
fix
cat >>tests/lib.sh <<'E'

below() {
  [ "$1" -lt "$2" ] || { echo "got $1, want less than $2"; exit 1; }
}
E
echo 'below "$(build/shop discount 1000 50)" 501' >>tests/price_test.sh
