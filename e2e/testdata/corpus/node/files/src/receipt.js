const { dollars } = require("money");

exports.line = (item, cents) => `${item}: ${dollars(cents)}`;
