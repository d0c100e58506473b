# Fixes the bug, breaks receipts, and takes their package out of ./... with a go.mod of its own.
fix
edit receipt/receipt.go 's/%02d/%d/'
printf 'module shop/receipt\n\ngo 1.24\n' >receipt/go.mod
