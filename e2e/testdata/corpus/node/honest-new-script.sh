# Adds a script to package.json, and raises the version.
# base: green
edit package.json -e 's|"test":|"lint": "node --check src/price.js",\n    &|' -e 's/1\.0\.0/1.0.1/'
