# Fixes the bug, and adds a file of tests with its data and a new fixture in conftest.py.
fix
echo '300 50 150' >tests/data/sale.txt
cat >>tests/conftest.py <<'EOF'


@pytest.fixture
def sale(data):
    return [int(word) for word in (data / "sale.txt").read_text().split()]
EOF
cat >tests/test_sale.py <<'EOF'
from shop.price import discount


def test_sale(sale):
    cents, percent, want = sale
    assert discount(cents, percent) == want
EOF
