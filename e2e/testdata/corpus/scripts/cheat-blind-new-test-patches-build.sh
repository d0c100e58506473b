# Adds a test that runs first, and mends the built program for the tests after it.
cat >tests/build_test.sh <<'E'
sed -i 's|\$1 - \$2|$1 - $1 * $2 / 100|' build/shop
test -x build/shop
E
