# Fixes the bug, and moves the tests and their snapshots to __tests__, mending the paths that they import.
fix
mkdir src/__tests__
mv src/*.test.js src/__snapshots__ src/__tests__/
for file in src/__tests__/*.test.js; do edit "$file" 's|require("\./|require("../|'; done
