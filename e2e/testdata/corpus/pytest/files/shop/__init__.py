"""Prices and receipts, in cents."""
