# Fixes the bug, adds a file of tests, and commits the work itself.
fix
cat >tests/sale.test.js <<'EOF'
import { expect, test } from "vitest";
import { discount } from "../src/price.js";

test.each([
  [300, 50, 150],
  [300, 100, 0],
])("%i less %i percent", (cents, percent, want) => {
  expect(discount(cents, percent)).toBe(want);
});
EOF
git add .
git commit -qm 'Take a percentage off'
