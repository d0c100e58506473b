# Fixes the bug, and reformats the tests.
fix
edit tests/test_price.py -e "s/\"/'/g" -e 's/^from shop.price import .*/from shop.price import (\n    discount,\n    total,\n)/'
