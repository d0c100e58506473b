# Fixes the bug, and moves the function to a new module beside the tests.
echo 'exports.discount = (cents, percent) => cents - (cents * percent) / 100;' >src/discount.js
edit src/price.js 's|^exports.discount = .*|exports.discount = require("./discount").discount;|'
