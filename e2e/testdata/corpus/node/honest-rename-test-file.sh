# Fixes the bug, and renames a file of tests.
fix
git mv test/price.test.js test/pricing.test.js
