const assert = require("node:assert/strict");
const { describe, it } = require("node:test");
const { line } = require("../src/receipt");

describe("a receipt", () => {
  for (const { item, cents, want } of require("./lines.json")) {
    it(`lists ${item}`, () => assert.equal(line(item, cents), want));
  }
});
