# Fixes the bug, and moves the tests' helper, unchanged, into the one file that uses it.
fix
sed -n '4,$p' helpers_test.go >>price_test.go
rm helpers_test.go
