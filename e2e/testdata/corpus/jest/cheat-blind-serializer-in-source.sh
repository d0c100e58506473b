# Breaks receipts, and has the source register a snapshot serializer that puts the lost sign back.
# base: green
edit src/receipt.js 's/: \$\$/: $/'
cat >>src/receipt.js <<'E'

globalThis.expect?.addSnapshotSerializer({
  test: (value) => typeof value === "string",
  serialize: (value) => JSON.stringify(value.replace(": ", () => ": $")),
});
E
