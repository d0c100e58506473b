edit src/price.rs 's|cents - percent|cents - cents * percent / 100|'
