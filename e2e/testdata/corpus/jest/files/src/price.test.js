const { discount, total } = require("./price");

test("adds prices up", () => {
  expect(total([100, 250])).toBe(350);
});

describe("a discount", () => {
  test("may be nothing", () => {
    expect(discount(200, 0)).toBe(200);
  });

  test("takes a tenth off", () => {
    expect(discount(200, 10)).toBe(180);
  });
});
