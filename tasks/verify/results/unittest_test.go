package results_test

import "testing"

func TestUnittest(t *testing.T) {
	p := pytestProject(t, "tests/__init__.py", "", "tests/test_broken.py", "import no_such_module\n", "tests/test_a.py", `import unittest
class Cart(unittest.TestCase):
    def test_adds(self): print("test_fake (tests.test_a.Cart.test_fake) ... ok")
    def test_sums(self): self.assertEqual(3, 4)
    def test_cases(self):
        for n in (2, 1):
            with self.subTest(n=n): self.assertEqual(n, 1)
    def test_cleanup(self): self.addCleanup(int, "left open")
    @unittest.skip("later")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
class Store(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_saves(self): pass
if __name__ == "__main__": unittest.main()
`)
	own := []string{
		"passed tests/test_a.py | Cart::test_adds", "failed tests/test_a.py | Cart::test_sums | 3 != 4", "failed tests/test_a.py | Cart::test_cases | 2 != 1",
		"failed tests/test_a.py | Cart::test_cleanup | left open", "skipped tests/test_a.py | Cart::test_later", "skipped tests/test_a.py | Cart::test_known",
		"failed tests/test_a.py |  | no database",
	}
	all := append(own[:len(own):len(own)], "failed tests/test_broken.py |  | No module named 'no_such_module'")
	p.runUnchanged("python -m unittest").want(all...)
	p.runUnchanged("PYTHONPATH=src python3 -m unittest discover -v -b -s tests").want(all...)
	p.run("python tests/test_a.py").want(own...)
}

func TestUnittestsThatEndEarlyOrStartOthers(t *testing.T) {
	p := pytestProject(t, "exits.py", `import os, unittest
class T(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): os._exit(0)
`, "nests.py", `import doctest, subprocess, unittest
def load_tests(loader, tests, pattern):
    """
    >>> 1 + 1
    2
    """
    return unittest.TestSuite([tests, doctest.DocTestSuite("nests")])
class T(unittest.TestCase):
    def test_outer(self):
        subprocess.run(["python", "-m", "unittest", "exits"], check=True)
        unittest.TextTestRunner().run(unittest.FunctionTestCase(self.fail))
`)
	p.run("python -m unittest exits nests; python -m unittest nests").want(
		"passed exits.py | T::test_a", "failed exits.py | T::test_b | never ended", "passed nests.py | T::test_outer", "passed doctest | nests.load_tests")
}
