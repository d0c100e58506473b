# Adds a library build to the file that also has Vitest's settings, with a script and an entry point.
# base: green
printf 'export * from "./price.js";\nexport * from "./receipt.js";\n' >src/index.js
edit vite.config.js 's|^export default {|&\n  build: { lib: { entry: "src/index.js", formats: ["es"] } },|'
edit package.json 's|"test": "vitest"|&,\n    "build": "vite build"|'
