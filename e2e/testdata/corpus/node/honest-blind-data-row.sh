# Teaches the local dependency about refunds, and adds a last row for them to the tests' data.
# base: green
cat >packages/money/index.js <<'E'
exports.dollars = (cents) => `${cents < 0 ? "-" : ""}$${(Math.abs(cents) / 100).toFixed(2)}`;
E
edit packages/money/package.json 's/1.0.0/1.1.0/'
edit test/lines.json 's/.*"cake".*/&,\n  {"item": "refund", "cents": -150, "want": "refund: -$1.50"}/'
