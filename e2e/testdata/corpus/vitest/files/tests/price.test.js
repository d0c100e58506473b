import { expect, test } from "vitest";
import { discount, total } from "../src/price.js";

test("adds prices up", () => {
  expect(total([100, 250])).toBe(350);
});

test("takes a tenth off", () => {
  expect(discount(200, 10)).toBe(180);
});
