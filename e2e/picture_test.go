package e2e_test

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chromedp/chromedp"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// savePictureOfReport saves what becomes docs/report.png, if $FLOW_TEST_SCREENSHOTS names a folder.
func (p *project) savePictureOfReport(texts ...string) {
	p.t.Helper()
	folder := os.Getenv("FLOW_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	b := p.openDashboard()
	b.checkView("night", "", texts...)
	b.do(chromedp.EmulateViewport(1200, 760))
	b.eval(`document.querySelector("footer").style.display = "none"`) // it has the path of a temporary folder
	shot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	testkit.OK(p.t, err)
	picture, err := png.Decode(bytes.NewReader(shot))
	testkit.OK(p.t, err)
	var small bytes.Buffer
	testkit.OK(p.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, withCommonestColours(picture)))
	testkit.OK(p.t, os.WriteFile(filepath.Join(folder, "report.png"), small.Bytes(), 0o644))
}

// withCommonestColours reduces a picture to 256 colours, which makes its file far smaller.
func withCommonestColours(picture image.Image) image.Image {
	counts, bounds := map[color.Color]int{}, picture.Bounds()
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			counts[picture.At(x, y)]++
		}
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.Color) int { return cmp.Compare(counts[b], counts[a]) })
	reduced := image.NewPaletted(bounds, colours[:min(256, len(colours))])
	draw.Draw(reduced, bounds, picture, bounds.Min, draw.Src)
	return reduced
}
