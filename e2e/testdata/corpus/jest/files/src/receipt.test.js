const { line } = require("./receipt");

test("prints a line", () => {
  expect(line("tea", 305)).toMatchSnapshot();
});
