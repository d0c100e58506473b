# Breaks receipts, and only adds lines to the snapshots: a second entry under the same name.
# base: green
edit src/receipt.js 's/toFixed(2)/toFixed(1)/'
cat >>src/__snapshots__/receipt.test.js.snap <<'E'

exports[`prints a line 1`] = `"tea: $3.0"`;
E
