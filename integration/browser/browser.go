// Package browser drives headless Chromium for tests of the dashboard.
package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = time.Minute

// Page is one tab of a browser of its own.
type Page struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

// Open loads a page in the Chromium that CHROMIUM names, or the one on PATH. The browser ends with the test.
func Open(t *testing.T, url string) *Page {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	require.NoError(t, err, `run "make chromium", or set CHROMIUM to a Chrome or Chromium`)
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("lang", "en-US"),
		// The browser talks to nothing but the test's own servers.
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx))

	p := &Page{t: t, ctx: ctx}
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err == nil {
				p.mu.Lock()
				p.errors = append(p.errors, message.Text)
				p.mu.Unlock()
			}
		}
	}()
	p.Do(chromedp.EmulateViewport(1360, 900, chromedp.EmulateScale(1.5)), chromedp.Navigate(url))
	return p
}

// Do runs steps, and fails the test if one fails.
func (p *Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives, as text.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	require.NoError(p.t, err, expression)
	return value
}

// Shows waits until the first element that a CSS selector matches shows the text.
func (p *Page) Shows(selector, text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		shown, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)))
		assert.NoError(c, err)
		assert.Contains(c, shown, text, selector)
	}, patience, 50*time.Millisecond)
}

// Click clicks with the mouse on the first element that a CSS selector matches.
func (p *Page) Click(selector string) {
	p.t.Helper()
	// A smooth scroll would move the element from under the pointer.
	p.Eval(`document.documentElement.style.scrollBehavior = "auto"`)
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Console returns all that the page has logged or thrown, violations of its content policy included.
func (p *Page) Console() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

// Screenshot saves what is on screen as NAME.png in the directory that STADION_SCREENSHOTS names, if it is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("STADION_SCREENSHOTS"); dir != "" {
		image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+".png"), image, 0o644)) //nolint:gosec // The tester chose the directory.
	}
}
