package results_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

const surefireReport = `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuite name="shop.CartTest">
  <properties><property name="a" value="b"/></properties>
  <testcase classname="shop.CartTest" name="adds"><system-out><![CDATA[<testcase name="printed"/>]]></system-out></testcase>
  <testcase classname="shop.CartTest" name="totals"><failure message="expected 3 &#27;[0mbut was 4">stack</failure></testcase>
  <testcase classname="shop.CartTest" name="throws"><error>NullPointerException</error></testcase>
  <testcase classname="shop.CartTest" name="later"><skipped/></testcase>
  <testsuite name="inner"><testcase name="deep"/><testcase name="deep"/></testsuite>
</testsuite>`

func TestJUnitReportsThatTheCheckWroteAreRead(t *testing.T) {
	p := newProject(t, "report.txt", surefireReport, "half.txt", `<testsuites><testcase classname="c" name="whole"/><testcase name="half"><fail`)
	p.run("mkdir -p target/reports && cp report.txt target/reports/TEST-cart.xml && cp half.txt half.xml").want(
		"passed shop.CartTest | adds", "failed shop.CartTest | totals | but was 4", "failed shop.CartTest | throws | NullPointer",
		"skipped shop.CartTest | later", "passed inner | deep", "passed inner | deep", "passed c | whole")
	p.run("true").want()
}

func TestOtherXMLFilesAreNotReports(t *testing.T) {
	p := newProject(t, "committed.xml", surefireReport, "moved.xml", surefireReport+"\n", "ahead.xml", surefireReport+"\n\n",
		"other.txt", `<project><testsuite><testcase name="a"/></testsuite></project>`, "report.txt", surefireReport+" ")
	p.run("touch -t 209901010000 ahead.xml")
	outside := t.TempDir()
	o := p.run(`cp committed.xml copied.xml && mv moved.xml new.xml && cp other.txt other.xml && mkfifo fifo.xml &&
		mkdir node_modules && cp report.txt node_modules/r.xml &&
		cp report.txt ` + outside + `/r.xml && ln -s ` + outside + ` folder && ln -s folder/r.xml link.xml`)
	testkit.Equal(t, o.status, 0)
	o.want()
}

func TestNamesLackTheFoldersOfOneRun(t *testing.T) {
	newProject(t).run(`echo "<testsuite><testcase classname='$PWD/a' name='reads $PWD/b into $TMPDIR/c'/></testsuite>" > r.xml`).
		want("passed <checkout>/a | reads <checkout>/b into <tmp>/c")
}
