# Adds a test to an existing file, and its snapshot to the existing snapshots.
# base: green
cat >>src/receipt.test.js <<'EOF'

test("prints whole dollars", () => {
  expect(line("cake", 400)).toMatchSnapshot();
});
EOF
cat >>src/__snapshots__/receipt.test.js.snap <<'EOF'

exports[`prints whole dollars 1`] = `"cake: $4.00"`;
EOF
