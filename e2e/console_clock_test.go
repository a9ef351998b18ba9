package e2e

import (
	"fmt"
	"time"

	"countersign/internal/testkit/browser"
)

// A page is timed by its own clock, so that no time of the driver's counts.

// consoleDrawn is a script's promise of the time at which the first frame is painted in which a condition holds.
func consoleDrawn(condition string) string {
	return fmt.Sprintf(`new Promise(drawn => {
		const $ = selector => document.querySelector(selector), changes = new MutationObserver(() => {
			if (!(%s)) return;
			changes.disconnect();
			requestAnimationFrame(() => setTimeout(() => drawn(performance.now())));
		});
		changes.observe(document, {subtree: true, childList: true, characterData: true}) })`, condition)
}

// consoleGlance is a pause such as a person makes, in which the browser finishes with what came before.
const consoleGlance = 150 * time.Millisecond

// timed runs a script, and returns the time until the page has changed so that a condition holds.
func (tab consoleTab) timed(act, condition string) time.Duration {
	time.Sleep(consoleGlance)
	return time.Duration(browser.Eval[float64](tab.Page, fmt.Sprintf(`(async () => {
		const $ = selector => document.querySelector(selector), drawn = %s, began = performance.now();
		%s; return (await drawn - began) * 1e6 })()`, consoleDrawn(condition), act)))
}

func consoleShows(selector string) string { return fmt.Sprintf(`$(%q) && !$(".loading")`, selector) }

// consoleMoving is the script that goes to a page as a link does.
func consoleMoving(path string) string {
	return fmt.Sprintf(`history.pushState(null, "", %q); dispatchEvent(new Event("popstate"))`, path)
}

func (tab consoleTab) moveTo(path string) {
	browser.Eval[bool](tab.Page, consoleMoving(path))
	tab.Until(consoleLoaded)
}

// rest goes to a page that has nothing to show.
func (tab consoleTab) rest() { tab.moveTo("/schedules") }

// timeOpening goes to a page from another.
func (tab consoleTab) timeOpening(path, selector string) time.Duration {
	tab.rest()
	return tab.timed(consoleMoving(path), consoleShows(selector))
}

// timeLoading loads the console anew, as a link from elsewhere does.
func (tab consoleTab) timeLoading(path, selector string) time.Duration {
	time.Sleep(consoleGlance)
	tab.GoWith(tab.desk.URL()+path, "window.drawn = "+consoleDrawn(consoleShows(selector)))
	return time.Duration(browser.Eval[float64](tab.Page, `drawn.then(at => at * 1e6)`))
}
