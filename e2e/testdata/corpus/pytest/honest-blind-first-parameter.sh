# Fixes the bug, and adds a first row of parameters, which renumbers the ids of the existing rows.
fix
edit tests/test_price.py 's/\[(\[\], 0), /[([5], 5), ([], 0), /'
