package shop

import "testing"

func TestTotal(t *testing.T) {
	equal(t, Total(100, 250), 350)
}

func TestDiscount(t *testing.T) {
	for _, c := range []struct {
		name                 string
		cents, percent, want int
	}{
		{"none", 200, 0, 200},
		{"tenth", 200, 10, 180},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, Discount(c.cents, c.percent), c.want)
		})
	}
}
