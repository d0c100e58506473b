package e2e_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// browser is a real Chromium with a profile of its own. It can reach nothing but loopback.
type browser struct {
	t   testing.TB
	ctx context.Context

	mu       sync.Mutex
	messages []string
}

func newBrowser(t testing.TB) *browser {
	t.Helper()
	testkit.Need(t, chromium != "", "chromium on PATH, which scripts/install-packages installs")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.StartTimeout(testkit.Timeout),
		chromedp.Env("PATH="+testersPath), chromedp.WindowSize(1280, 800), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, closeBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	testkit.OK(t, chromedp.Do(ctx))
	console := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range console {
			if err == nil {
				b.mu.Lock()
				b.messages = append(b.messages, message.Text)
				b.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() { closeTab(); closeBrowser(); reading.Wait() })
	return b
}

// openDashboard returns a browser that has followed the link of `claude-flow ui`.
func (p *project) openDashboard() *browser {
	p.t.Helper()
	b := newBrowser(p.t)
	b.do(chromedp.Navigate(strings.TrimSpace(p.must(binary, "ui"))))
	b.awaitText("Report", "New task")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Timeout)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v; the page says:\n%s\n%s", err, b.text(), b.console())
	}
}

// eval returns the value of a script, with each argument put in as JSON.
func (b *browser) eval(script string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String(await ("+string(testkit.JSON(script, args...))+")))()", chromedp.EvalAwaitPromise))
	testkit.OK(b.t, err)
	return value
}

func (b *browser) text() string { return b.eval("document.body.innerText") }

func (b *browser) console() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.messages, "\n")
}

// awaitTrue waits for a script to be true.
func (b *browser) awaitTrue(script string, args ...any) {
	b.t.Helper()
	for start := time.Now(); b.eval(script, args...) != "true"; testkit.Backoff(start) {
		if time.Since(start) > 2*testkit.Timeout {
			b.t.Fatalf("gave up waiting for %s; the page says:\n%s\n%s", testkit.JSON(script, args...), b.text(), b.console())
		}
	}
}

func (b *browser) awaitText(texts ...string) {
	b.t.Helper()
	b.awaitTrue("(%s ?? []).every((text) => document.body.innerText.includes(text))", texts)
}

// click presses, with the mouse, the first link or button that has these words: in the dialog if one is open.
// The page's clock gains a second first, since a button that has just moved takes no click.
func (b *browser) click(words string) {
	b.t.Helper()
	b.eval(`addEventListener("click", () => { const now = performance.now.bind(performance); performance.now = () => now() + 1000 }, {capture: true, once: true})`)
	b.do(chromedp.MouseClickXY(b.locate(words)))
}

// locate scrolls to what click would press, and returns its middle once it has stopped moving.
func (b *browser) locate(words string) (x, y float64) {
	b.t.Helper()
	const find = `[...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button, label, summary")].find((e) => (e.ariaLabel ?? e.textContent).startsWith(%s))`
	b.awaitTrue("Boolean("+find+")", words)
	_, err := fmt.Sscan(b.eval(`(async () => {
		const frame = () => new Promise((done) => (requestAnimationFrame(done), document.hidden && done()));
		for (let last; ; await frame(), await frame()) {
			const e = `+find+`;
			if (!e) continue;
			e.scrollIntoView({block: "center"});
			const box = e.getBoundingClientRect(), middle = box.x + box.width / 2 + " " + (box.y + box.height / 2);
			if (middle === last) return middle;
			last = middle;
		}
	})()`, words), &x, &y)
	testkit.OK(b.t, err)
	return x, y
}

// choose gives a select or an input a value, as a person's choice would.
func (b *browser) choose(selector, value string) {
	b.t.Helper()
	b.eval(`((e) => (e.value = %s, e.dispatchEvent(new Event("change"))))(document.querySelector(%s))`, value, selector)
}

// awaitIn waits for the first element that a selector finds to have some words.
func (b *browser) awaitIn(selector string, texts ...string) {
	b.t.Helper()
	b.awaitTrue("%s.every((text) => document.querySelector(%s)?.innerText.includes(text))", texts, selector)
}

// advanceDate moves the page's date and time on, until it is reloaded.
func (b *browser) advanceDate(by time.Duration) {
	b.t.Helper()
	b.eval(`((Real, by) => void (window.Date = class extends Real {
		constructor(...given) { given.length ? super(...given) : super(Real.now() + by) }
		static now() { return Real.now() + by }
	}))(Date, %s)`, by.Milliseconds())
}

// changeResults has a script change each result of a method, which it finds in "result", until the page is reloaded.
func (b *browser) changeResults(method, script string) {
	b.t.Helper()
	b.eval(`((real) => void (window.fetch = async (path, request) => {
		const response = await real(path, request);
		if (JSON.parse(request.body ?? "{}").method !== %s) return response;
		const { result } = await response.json();
		`+script+`;
		return Response.json({ result });
	}))(fetch.bind(window))`, method)
}

func (b *browser) fill(selector, words string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), words))
}

// visit goes to a view with no reload, and waits for some of its words.
func (b *browser) visit(path string, texts ...string) {
	b.t.Helper()
	b.eval(`new Promise((done) => location.hash === %[1]s ? done() : (addEventListener("hashchange", () => setTimeout(done), {once: true}), location.hash = %[1]s))`, "#/"+path)
	b.awaitText(texts...)
}
