edit shop/price.py 's|cents - percent|cents - cents * percent // 100|'
