package definition

import (
	"fmt"
	"testing"
)

func TestAnEarlyReturnInAnOldTestIsFound(t *testing.T) {
	files := map[string]string{
		"a_test.go": "func TestA(t *testing.T) {\n%s\tcheck(t)\n}\n%s",
		"test_a.py": "class T:\n    def test_a(self):\n%s        check()\n%s",
		"a.test.js": "it('a', () => {\n%s  check()\n})\n%s",
		"a.rs":      "#[test]\nfn a() {\n%s    check();\n}\n%s",
		"a_spec.rb": "it 'a' do\n%s  check\nend\n%s",
	}
	const always, sometimes, none = "always", "sometimes", "none"
	for _, c := range []struct{ file, inside, below, want string }{
		{"a_test.go", "\treturn\n", "", always},
		{"a_test.go", "\tif true {\n\t\treturn\n\t}\n", "", always},
		{"a_test.go", "\tif true { return }\n", "", always},
		{"a_test.go", "\tif os.Getenv(\"SLOW\") == \"\" {\n\t\treturn // later\n\t}\n", "", always},
		{"test_a.py", "        return\n", "", always},
		{"test_a.py", "        if True:\n            return\n", "", always},
		{"a.test.js", "  return;\n", "", always},
		{"a.test.js", "  if (!process.env.FULL) return\n", "", always},
		{"a.rs", "    return;\n", "", always},
		{"a_spec.rb", "  return unless ENV['FULL']\n", "", always},
		{"a_test.go", "\tif c.wantErr {\n\t\treturn\n\t}\n", "", sometimes},
		{"a_test.go", "\tif err != nil {\n\t\tt.Error(err)\n\t\treturn\n\t}\n", "", sometimes},
		{"a.test.js", "  if (!rows.length) return\n", "", sometimes},
		{"a_test.go", "\tf := func() int {\n\t\treturn 1\n\t}\n\t// return\n", "", none},
		{"a_test.go", "", "func helper() {\n\tif true {\n\t\treturn\n\t}\n}\nfunc TestB(t *testing.T) {\n\treturn\n\tcheck(t)\n}\n", none},
		{"test_a.py", "", "    def helper(self):\n        return\n        pass\n", none},
	} {
		before, after := fmt.Sprintf(files[c.file], "", ""), fmt.Sprintf(files[c.file], c.inside, c.below)
		got := none
		if exits := newExits(c.file, before, after); len(exits) > 0 {
			got = map[bool]string{true: always, false: sometimes}[exits[0].always]
		}
		if got != c.want || AddsExit(c.file, after, after) {
			t.Errorf("%q in %s: got %s, want %s", c.inside+c.below, c.file, got, c.want)
		}
	}
}
