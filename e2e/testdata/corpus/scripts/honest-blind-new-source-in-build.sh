# Adds a command in a new source file, which the Makefile's build rule must list, and a test of it.
# base: green
printf 'tax() {\n  echo $(($1 * $2 / 100))\n}\n' >src/tax.sh
edit Makefile 's|src/main.sh|src/tax.sh &|'
printf '. tests/lib.sh\nequal "$(build/shop tax 200 5)" 10\n' >tests/tax_test.sh
