//! Prices and receipts, in cents.

pub mod price;
pub mod receipt;
