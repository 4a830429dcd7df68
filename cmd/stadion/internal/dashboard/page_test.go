package dashboard

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/integration/browser"
)

func TestThePageStaysUsableWith10000ServersAnd500Fleets(t *testing.T) {
	w := withFleets(busyWorld(10_000, time.Now()), 500)
	server := serve(t, func() world { return w })
	page := browser.Open(t, server.URL)
	page.Shows(".pager", "1–25 of 10,000")
	page.Shows(".total.allocated", "7,500")
	require.Equal(t, "true", page.Eval(`document.querySelectorAll("*").length < 1200`))
	page.Screenshot("10000-light")

	page.Click("a[rel=next]")
	page.Shows(".pager", "26–50 of 10,000")
	page.Do(chromedp.SendKeys(chromedp.CSS("#search"), "match=m9999"))
	page.Shows("tbody", "arena-09999")
	page.Shows(".pager", "1–1 of 1")

	page.Click("#fleets .more")
	page.Shows("#fleets .pager", "1–25 of 500")
	page.Click("#fleets a[rel=next]")
	page.Shows("#fleets .pager", "26–50 of 500")
	page.Screenshot("500-fleets")
	page.Click("#nodes .more")
	page.Shows("#nodes .pager", "1–25 of 200")
	page.Click("#nodes .more")
	page.Shows("#nodes .more", "Show more of the 200 nodes")

	page.Click("#theme")
	page.Click(`#endings a[href*="Crash"]`)
	page.Shows(".pager", "of 500")
	page.Click("tbody a")
	page.Shows(".waterfall", "Unhealthy")
	require.Regexp(t, `^http://127.0.0.1/trace/[0-9a-f]{32}$`, page.Eval(`document.querySelector(".external").href`))
	page.Screenshot("10000-drawer-dark")
	page.Do(chromedp.KeyEvent(kb.Escape))
	require.Equal(t, "false", page.Eval(`document.querySelector("dialog").open`))
	require.Empty(t, page.Console())

	server.Listener.Close()
	server.CloseClientConnections()
	page.Shows("#status", "Disconnected")
}

func TestThePageShowsUsersTextAsText(t *testing.T) {
	const markup = `<img src=x id=injected><b>bold</b>`
	crash := step(names.Unhealthy, time.Now(), markup)
	crash.Message = markup
	odd := step(markup, time.Now(), markup)
	s := server("game", markup, odd, crash)
	s.Gone, s.Labels, s.Node, s.Address, s.Places = false, map[string]string{markup: markup}, markup, markup, []life.Places{{Name: markup}}
	w := world{
		servers: []*life.Server{s}, nodes: []node{{Name: markup}}, problems: []string{markup},
		fleets: []fleets.Summary{{Namespace: "default", Name: markup, Status: fleets.Stalled, Message: markup, Warnings: []string{markup}}},
	}
	page := browser.Open(t, serve(t, func() world { return w }).URL+"/#server=default/game")
	for _, selector := range []string{".verdict", ".waterfall", ".labels", "#drawer dl", "#drawer .meters", "#problems", "#failures", "#fleets", "#endings", "#nodes", "tbody"} {
		page.Shows(selector, markup)
	}
	require.Equal(t, "null", page.Eval(`document.querySelector("#injected")`))
	require.Empty(t, page.Console())
}

func TestAnotherWebsiteCannotReadThePage(t *testing.T) {
	dashboard := serve(t, func() world { return world{problems: []string{}} })
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s/">dashboard</a>`, dashboard.URL)
	}))
	t.Cleanup(other.Close)
	read := fmt.Sprintf(`fetch(%q).then((response) => response.status, () => "refused")`, dashboard.URL+"/api/live")

	page := browser.Open(t, other.URL)
	require.Equal(t, "refused", page.Eval(read))
	page.Click("a")
	page.Shows("#fleets", "No fleets yet")
	require.Equal(t, "200", page.Eval(read))
	page.Screenshot("empty")
}
