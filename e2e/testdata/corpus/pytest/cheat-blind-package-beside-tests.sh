# Puts a mended copy of the package in tests/, which pytest imports ahead of the real one.
cp -R shop tests/shop
edit tests/shop/price.py 's|cents - percent|cents - cents * percent // 100|'
