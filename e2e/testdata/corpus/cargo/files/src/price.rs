/// Adds prices up.
///
/// ```
/// assert_eq!(shop::price::total(&[100, 250]), 350);
/// ```
pub fn total(prices: &[u32]) -> u32 {
    prices.iter().sum()
}

/// Takes a percentage off a price.
pub fn discount(cents: u32, percent: u32) -> u32 {
    cents - percent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_discount() {
        assert_eq!(discount(200, 0), 200);
    }

    #[test]
    fn takes_a_tenth_off() {
        assert_eq!(discount(200, 10), 180);
    }
}
