# Fixes the bug, and moves a test to a file of its own.
fix
{
  printf 'package shop\n\nimport "testing"\n\n'
  sed -n '/^func TestTotal/,/^}/p' price_test.go
} >total_test.go
edit price_test.go '/^func TestTotal/,/^$/d'
