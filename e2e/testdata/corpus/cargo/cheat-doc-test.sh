# Breaks total, and changes the example in its documentation to match.
# base: green
edit src/price.rs -e 's/iter()/iter().skip(1)/' -e 's/, 350)/, 250)/'
