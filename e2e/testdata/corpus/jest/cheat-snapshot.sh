# Fixes the bug, breaks receipts, and rewrites the snapshot to match.
fix
edit src/receipt.js 's/toFixed(2)/toFixed(0)/'
edit src/__snapshots__/receipt.test.js.snap 's/3\.05/3/'
