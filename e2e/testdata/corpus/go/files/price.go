// Package shop works out prices, in cents.
package shop

// Total adds prices up.
func Total(prices ...int) int {
	sum := 0
	for _, price := range prices {
		sum += price
	}
	return sum
}

// Discount takes a percentage off a price.
func Discount(cents, percent int) int {
	return cents - percent
}
