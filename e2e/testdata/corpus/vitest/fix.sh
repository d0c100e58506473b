edit src/price.js 's|cents - percent|cents - (cents * percent) / 100|'
