package browser

import (
	"path/filepath"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Offline makes the page's new requests fail, or work again.
func (p *Page) Offline(offline bool) {
	p.T.Helper()
	rule := &network.Conditions{Offline: offline, DownloadThroughput: -1, UploadThroughput: -1}
	Run(p, command(network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{MatchedNetworkConditions: []*network.Conditions{rule}}))
}

// ClearCache makes the browser fetch every file again.
func (p *Page) ClearCache() { Run(p, command(network.ClearBrowserCache, cdp.Empty{})) }

// GoWith is Go with a script that runs before the page's own.
func (p *Page) GoWith(address, script string) {
	p.T.Helper()
	added := Run(p, command(page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script}))
	p.Go(address)
	Run(p, command(page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(added)))
}

// Upload picks a file in a field.
func (p *Page) Upload(selector, path string) {
	p.T.Helper()
	p.Do(chromedp.SetUploadFiles(selector, []string{path}))
}

// Download returns the path of the file with this extension that act makes the page save.
func (p *Page) Download(extension string, act func()) string {
	p.T.Helper()
	dir := p.T.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID, DownloadPath: dir,
	})
	require.NoError(p.T, err)
	act()
	var saved []string
	p.until("the download", func() bool {
		saved, _ = filepath.Glob(filepath.Join(dir, "*"+extension))
		return len(saved) > 0
	})
	return saved[0]
}
