exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);

exports.discount = (cents, percent) => cents - percent;
