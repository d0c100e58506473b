import { expect, test } from "vitest";
import { line } from "../src/receipt.js";

test("prints a line", () => {
  expect(line("tea", 305)).toMatchSnapshot();
});
