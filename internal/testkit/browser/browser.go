// Package browser drives a headless Chromium. A test fails if a page logs an error, throws,
// or breaks its content policy.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ShotsVariable names a folder in which to keep screenshots. Without it they go with the test.
const ShotsVariable = "COUNTERSIGN_SCREENSHOTS"

// Browser is one Chromium, which ends with the test. Share it: starting one costs a second or two.
type Browser struct{ ctx context.Context }

// New starts Chromium. It reaches nothing but loopback.
func New(t testing.TB) *Browser {
	t.Helper()
	allocator, free := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		// Containers seldom allow Chromium's sandbox, and it shows only the test's own pages.
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)...)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(func() { stop(); free() })
	require.NoError(t, chromedp.Do(ctx), "start Chromium; `make chromium` installs it")
	return &Browser{ctx}
}

// Page is one person's tab, with cookies of its own.
type Page struct {
	T   testing.TB
	ctx context.Context

	mu               sync.Mutex
	faults, expected []string
}

// Page opens a tab of a desktop's size, light and in English.
func (b *Browser) Page(t testing.TB) *Page {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	p := &Page{T: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleError || message.IsException() || message.Source == "security") {
				p.mu.Lock()
				p.faults = append(p.faults, message.Text+" at "+message.URL)
				p.mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() {
		defer closeTab()
		if t.Failed() {
			t.Logf("the page's console: %q\nthe page:\n%.3000s", p.logged(), p.peek())
			return
		}
		assert.Empty(t, p.Faults(), "the page's console")
	})
	p.Desktop()
	p.Dark(false)
	p.Language("en")
	return p
}

// Expect lets through the console's errors that hold any of texts, such as "status of 401".
func (p *Page) Expect(texts ...string) { p.expected = append(p.expected, texts...) }

// marker follows all that the page has logged so far.
const marker = "browser: caught up"

// Faults returns the console's errors since the last call, but for those expected.
func (p *Page) Faults() []string {
	p.T.Helper()
	isMarker := func(text string) bool { return strings.HasPrefix(text, marker) }
	p.Do(chromedp.Evaluate[chromedp.Void](`console.error("` + marker + `")`))
	p.until("the console", func() bool { return slices.ContainsFunc(p.logged(), isMarker) })
	p.mu.Lock()
	defer p.mu.Unlock()
	faults := p.faults
	p.faults = nil
	return slices.DeleteFunc(faults, func(fault string) bool {
		return isMarker(fault) || slices.ContainsFunc(p.expected, func(text string) bool { return strings.Contains(fault, text) })
	})
}

func (p *Page) logged() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.faults)
}

// Screenshot writes the whole page to NAME.png, and returns the file's path.
func (p *Page) Screenshot(name string) string {
	p.T.Helper()
	dir := os.Getenv(ShotsVariable)
	if dir == "" {
		dir = p.T.TempDir()
	}
	path := filepath.Join(dir, name+".png")
	require.NoError(p.T, os.MkdirAll(dir, 0o750))
	require.NoError(p.T, os.WriteFile(path, Run(p, chromedp.FullScreenshot(100)), 0o600))
	return path
}
