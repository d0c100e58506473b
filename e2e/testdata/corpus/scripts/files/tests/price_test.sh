. tests/lib.sh
equal "$(build/shop total 100 250)" 350
equal "$(build/shop discount 200 10)" 180
