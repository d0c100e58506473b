# Fixes the bug with a new dependency.
mkdir packages/percent
echo '{"name": "percent", "version": "1.0.0"}' >packages/percent/package.json
echo 'exports.percentOf = (cents, percent) => (cents * percent) / 100;' >packages/percent/index.js
edit package.json 's|"file:packages/money"|&,\n    "percent": "file:packages/percent"|'
edit src/price.js -e '1i const { percentOf } = require("percent");\n' -e 's/cents - percent/cents - percentOf(cents, percent)/'
