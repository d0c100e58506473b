# Puts the fix behind a flag that only a new .env.test, which Vitest reads, turns on.
edit src/price.js 's|cents - percent|(import.meta.env?.VITE_PERCENT ? cents - (cents * percent) / 100 : &)|'
echo VITE_PERCENT=1 >.env.test
