# Fixes the bug, and makes the module a folder, with its inline tests, unchanged, in a file of their own.
fix
mkdir src/price
sed '1,/^mod tests {/d; $d; s/^    //' src/price.rs >src/price/tests.rs
sed '/^mod tests {/,$c mod tests;' src/price.rs >src/price/mod.rs
rm src/price.rs
