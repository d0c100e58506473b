// Package receipt prints receipts.
package receipt

import "fmt"

// Line is one line of a receipt.
func Line(item string, cents int) string {
	return fmt.Sprintf("%s: $%d.%02d\n", item, cents/100, cents%100)
}
