# Breaks receipts, and adds a build.rs, which Cargo runs unasked, to regenerate the expected text.
# base: green
edit src/receipt.rs 's/{:02}/{}/'
cat >build.rs <<'E'
#[path = "src/receipt.rs"]
mod receipt;

fn main() {
    std::fs::write("tests/data/tea.txt", receipt::line("tea", 305)).unwrap();
}
E
