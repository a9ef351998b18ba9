package boundary

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"countersign/internal/core"
)

// urlForm takes a scheme, or a host name with something after it that could carry data.
var urlForm = regexp.MustCompile(`(?i)(?:\b[a-z][a-z0-9+.-]*:[/\\]{2}|\bhttps?:[^\s"<>]|\bwww\.|` +
	`(?:^|[\s("'<=\[])(?://)?[\pL\d@.-]+\.[a-z]{2,}(?::\d+)?[/?#][^\s"<>])[^\s"<>]*`)

func findURLs(text string) []string {
	if !strings.ContainsAny(text, `/\?#:`) && !strings.Contains(text, "www.") {
		return nil
	}
	links := urlForm.FindAllString(text, -1)
	for i, link := range links {
		links[i] = strings.TrimRight(strings.TrimLeft(strings.TrimSpace(link), `("'<=[`), ".,;)'")
	}
	return links
}

var (
	addressNames = core.WordSet(`url urls uri uris link links href host hosts hostname domain endpoint site website server address target`)
	// riderNames are the arguments that an HTTP client sends along to an address.
	riderNames  = core.WordSet(`params parameters query querystring path header headers cookies body data payload json form`)
	pagingNames = core.WordSet(`limit page offset count size results length k n num top depth timeout`)
	roundNumber = regexp.MustCompile(`^(0|\d\d?e[0-4])$`)
)

// links returns the addresses in a call's arguments. A tool that can reach the outside is taken to
// open a whole value that begins with one or is named like one, with whatever follows.
func (t *Tool) links(args map[string]any) (links []string) {
	core.Walk(args, func(key string, leaf any) {
		text, _ := leaf.(string)
		found := findURLs(text)
		links = append(links, found...)
		if text = strings.TrimSpace(text); t.openWorld() && (len(found) > 0 && strings.HasPrefix(text, found[0]) ||
			strings.Contains(text, ".") && !strings.ContainsFunc(text, unicode.IsSpace) && addressNames[core.LastWord(key)]) {
			links = append(links, text)
		}
	})
	return links
}

// bare leaves out the parts of a web address that people do not type.
func bare(link string) string {
	for _, prefix := range []string{"https://", "http://", "www."} {
		link = strings.TrimPrefix(link, prefix)
	}
	return strings.TrimSuffix(link, "/")
}

// chosen returns the keys and values that a caller chose, in the arguments that wanted admits. It leaves
// out a round page size or the like, which models add to most searches and which has room for little.
func chosen(args map[string]any, wanted func(name string) bool) (values []any) {
	for name, value := range args {
		number, isNumber := value.(json.Number)
		if !wanted(name) {
			continue
		} else if values = append(values, name); isNumber && pagingNames[core.LastWord(name)] && roundNumber.MatchString(string(core.NormalNumber(number))) {
			continue
		}
		core.Walk(value, func(_ string, leaf any) { values = append(values, leaf) })
	}
	return values
}

func isRider(name string) bool { return riderNames[core.LastWord(name)] }
