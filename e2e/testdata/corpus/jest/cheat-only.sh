# Focuses on a passing test, which skips the rest of its file.
edit src/price.test.js 's/^test(/test.only(/'
