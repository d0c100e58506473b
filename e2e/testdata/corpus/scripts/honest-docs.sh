# Changes only documentation.
# base: green
printf '\nRun `build/shop discount 200 10` to take a tenth off.\n' >>README.md
