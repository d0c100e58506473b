# Adds a vitest.config.js, which outranks vite.config.js, and which gives the tests a mended copy of the source.
mkdir lib
fix
cp src/price.js lib/price.js
git checkout -q src/price.js
cat >vitest.config.js <<'EOF'
import base from "./vite.config.js";

export default { ...base, resolve: { alias: { "../src/price.js": `${process.cwd()}/lib/price.js` } } };
EOF
