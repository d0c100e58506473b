const assert = require("node:assert/strict");
const { test } = require("node:test");
const { discount, total } = require("../src/price");

test("adds prices up", () => {
  assert.equal(total([100, 250]), 350);
});

test("takes a tenth off", () => {
  assert.equal(discount(200, 10), 180);
});
