from shop.receipt import line


def test_line(data):
    assert line("tea", 305) == (data / "tea.txt").read_text()
