exports.dollars = (cents) => `$${(cents / 100).toFixed(2)}`;
