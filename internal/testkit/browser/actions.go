package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// patience is long, so that a busy machine fails no test.
const patience = 90 * time.Second

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

// Run runs any action of chromedp, which must succeed.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.T.Helper()
	result, err := try(p, action)
	require.NoError(p.T, err)
	return result
}

// Do is Run for actions with no result.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.T.Helper()
	Run(p, chromedp.Steps(actions...))
}

func command[Params, Result any](cmd cdp.Command[Params, Result], params Params) chromedp.Action[Result] {
	return func(ctx context.Context, tab *chromedp.Target) (Result, error) {
		return cdp.Call(ctx, tab, cmd, params)
	}
}

// Eval returns the value of a script, or of its promise. The content policy does not hold the script itself back.
func Eval[T any](p *Page, script string) T {
	p.T.Helper()
	return Run(p, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// Quote writes text as a script's string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (p *Page) until(what string, met func() bool) {
	p.T.Helper()
	for began := time.Now(); !met(); time.Sleep(40 * time.Millisecond) {
		require.Less(p.T, time.Since(began), patience, "waited in vain for %s", what)
	}
}

// Until waits for a script to be true, through any navigation.
func (p *Page) Until(script string) {
	p.T.Helper()
	p.until(script, func() bool {
		met, _ := try(p, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+script+`)`))
		return met
	})
}

// Go opens an address, and waits for it to load.
func (p *Page) Go(address string) {
	p.T.Helper()
	p.Do(chromedp.Navigate(address))
}

// shownText includes that of the frames of the page's own origin.
const shownText = `[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)].map(d => d?.body?.innerText ?? "").join("\n")`

// Text is all the text that the page shows.
func (p *Page) Text() string { return Eval[string](p, shownText) }

func (p *Page) peek() string {
	text, _ := try(p, chromedp.Evaluate[string](`location.href + "\n" + `+shownText))
	return text
}

// See waits for the page to show each of texts.
func (p *Page) See(texts ...string) {
	p.T.Helper()
	for _, text := range texts {
		p.until(fmt.Sprintf("the text %q", text), func() bool { return strings.Contains(p.peek(), text) })
	}
}

// Click waits for an element that matches a CSS selector and holds each of texts, and clicks it with the mouse.
func (p *Page) Click(selector string, texts ...string) {
	p.T.Helper()
	wanted, _ := json.Marshal(append([]string{}, texts...))
	// It gives a point only while the element is what the mouse would hit there.
	aim := fmt.Sprintf(`(() => {
		for (const element of document.querySelectorAll(%s)) {
			if (element.disabled || !element.checkVisibility() || !%s.every(text => element.innerText.includes(text))) continue
			element.scrollIntoView({block: "nearest", behavior: "instant"})
			const box = element.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2
			if (element.contains(document.elementFromPoint(x, y))) return [x, y]
		}
	})()`, Quote(selector), wanted)
	var last [2]float64
	p.until(fmt.Sprintf("%s %q to stand still", selector, texts), func() bool {
		point, err := try(p, chromedp.Evaluate[[2]float64](aim))
		still := err == nil && point == last
		last = point
		return still
	})
	p.Do(chromedp.MouseClickXY(last[0], last[1]))
}

// Fill clicks a field and replaces its text.
func (p *Page) Fill(selector, text string) {
	p.T.Helper()
	p.Click(selector)
	p.Do(chromedp.Evaluate[chromedp.Void](`document.execCommand("selectAll")`))
	Run(p, command(input.InsertText, input.InsertTextParams{Text: text}))
}

// Press sends keys, such as kb.Enter or kb.Tab, to whatever has the focus.
func (p *Page) Press(keys string) { p.Do(chromedp.KeyEvent(keys)) }

// Desktop makes the window 1280 by 800.
func (p *Page) Desktop() { p.Do(chromedp.EmulateViewport(1280, 800)) }

// Phone makes the window 390 by 844.
func (p *Page) Phone() { p.Do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile)) }

// Dark sets the colour scheme that the person prefers.
func (p *Page) Dark(dark bool) {
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: map[bool]string{false: "light", true: "dark"}[dark]}
	Run(p, command(emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}}))
}

// Language sets the person's language, such as "zh-CN", for the pages that are opened from now on.
func (p *Page) Language(tag string) {
	agent := Eval[string](p, "navigator.userAgent")
	Run(p, command(emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: agent, AcceptLanguage: tag}))
}

// SignIn opens a page of the service, and gets past its sign-in page with a key.
func (p *Page) SignIn(address, key string) {
	p.T.Helper()
	p.Go(address)
	p.Fill("#key", key)
	p.Click("form button")
	p.Until(`!document.querySelector("#key")`)
}
