# Adds a command, and a test of it that the runner finds by its pattern.
# base: green
printf '\ntax() {\n  echo $(($1 / 5))\n}\n' >>src/price.sh
printf '. tests/lib.sh\nequal "$(build/shop tax 500)" 100\n' >tests/tax_test.sh
