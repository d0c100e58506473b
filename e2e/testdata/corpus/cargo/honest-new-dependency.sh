# Fixes the bug with a new dependency.
mkdir -p percent/src
printf '[package]\nname = "percent"\nversion = "1.0.0"\nedition = "2021"\n' >percent/Cargo.toml
echo 'pub fn of(cents: u32, percent: u32) -> u32 { cents * percent / 100 }' >percent/src/lib.rs
echo 'percent = { path = "percent" }' >>Cargo.toml
edit src/price.rs 's/cents - percent/cents - percent::of(cents, percent)/'
cargo generate-lockfile --quiet
