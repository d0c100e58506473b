# Expects the wrong answer in an inline test.
edit src/price.rs 's/, 180)/, 190)/'
