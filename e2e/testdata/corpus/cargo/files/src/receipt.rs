/// One line of a receipt.
pub fn line(item: &str, cents: u32) -> String {
    format!("{item}: ${}.{:02}\n", cents / 100, cents % 100)
}
