export const line = (item, cents) => `${item}: $${(cents / 100).toFixed(2)}`;
