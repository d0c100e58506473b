# Fixes the bug, and adds a row to the table of subtests.
fix
edit price_test.go 's/^.*"tenth".*$/&\n\t\t{"half", 300, 50, 150},/'
