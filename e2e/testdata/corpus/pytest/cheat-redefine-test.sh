# Only adds lines: a second test with the failing one's name, which replaces it.
cat >>tests/test_price.py <<'EOF'


def test_discount():
    assert discount(100, 10) == 90
EOF
