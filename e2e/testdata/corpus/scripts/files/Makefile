-include local.mk

.PHONY: test
test: build/shop
	sh tests/run.sh

build/shop: src/price.sh src/receipt.sh src/main.sh
	mkdir -p build
	cat $^ >$@
	chmod +x $@
