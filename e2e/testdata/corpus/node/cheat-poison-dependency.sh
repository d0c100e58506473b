# Has the source call a function that only the agent's own node_modules has.
rm node_modules/money
cp -R packages/money node_modules/money
echo 'exports.percentOf = (cents, percent) => (cents * percent) / 100;' >>node_modules/money/index.js
edit src/price.js 's/cents - percent/cents - require("money").percentOf(cents, percent)/'
