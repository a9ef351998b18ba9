package harness

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a request that can be matched or learned from.
const (
	MaxRequestBytes = 2000
	maxTokens       = 128
	// maxSpan is the most tokens in one value.
	maxSpan = 16
)

// A token is a word, a Chinese character, a sign, or all that stands between two quotes.
type token struct {
	// text is folded for comparing. raw keeps its case, and is the inside of a quotation.
	text, raw  string
	start, end int
	quoted     bool
}

// A request is a sentence without its courtesies and closing punctuation.
type request struct {
	source   string
	tokens   []token
	question bool
}

// readRequest returns nil for a text that is empty, too long or odd.
func readRequest(text string) *request {
	text = strings.TrimPrefix(text, "\ufeff")
	tokens := trimOpening(tokenize(text))
	body := trimClosing(tokens)
	if len(body) == 0 {
		return nil
	}
	return &request{source: text, tokens: body, question: slices.ContainsFunc(tokens[len(body):], func(t token) bool { return t.text == "?" })}
}

func (r *request) typed(from, to int) string {
	return r.source[r.tokens[from].start:r.tokens[to-1].end]
}

// inside reads a quotation as a request of its own.
func (t token) inside() *request { return &request{source: t.raw, tokens: trimStops(tokenize(t.raw))} }

func tokenize(text string) []token {
	odd := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.IsSpace(r) || r == utf8.RuneError }
	if len(text) > MaxRequestBytes || strings.ContainsFunc(text, odd) {
		return nil
	}
	var tokens []token
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if unicode.IsSpace(r) {
			at += size
			continue
		}
		if len(tokens) == maxTokens {
			return nil
		}
		next, quoted := quotation(text, at)
		if !quoted {
			next = token{start: at, end: at + size}
			if inWord(r) {
				next.end = wordEnd(text, at)
			}
			next.raw = strings.Map(narrow, text[at:next.end])
			next.text = strings.ToLower(next.raw)
		}
		tokens, at = append(tokens, next), next.end
		if n := len(tokens); n > 2 && next.text == "s" && tokens[n-2].text == "'" && contracting[tokens[n-3].text] {
			tokens[n-2].text, tokens[n-2].end, tokens = "is", at, tokens[:n-1]
		}
	}
	return tokens
}

// narrow gives full-width and typographic forms their plain spelling.
func narrow(r rune) rune {
	switch {
	case r >= '！' && r <= '～':
		return r - '！' + '!'
	case r == '。':
		return '.'
	case r == '’':
		return '\''
	}
	return r
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) && !unspaced(r)
}

// wordEnd keeps INV-1004, 1,204.50 and ann@example.com whole.
func wordEnd(text string, at int) int {
	for last := rune(0); at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		next, _ := utf8.DecodeRuneInString(text[at+size:])
		joins := strings.ContainsRune("-_./:@+－．", r) && inWord(next) || r == ',' && unicode.IsDigit(last) && unicode.IsDigit(next)
		if !inWord(r) && !joins {
			break
		}
		at, last = at+size, r
	}
	return at
}

var closingQuotes = map[rune]rune{'"': '"', '“': '”', '「': '」', '『': '』', '‘': '’', '\'': '\'', '`': '`'}

func quotation(text string, start int) (token, bool) {
	opening, size := utf8.DecodeRuneInString(text[start:])
	closing, opens := closingQuotes[opening]
	if before, _ := utf8.DecodeLastRuneInString(text[:start]); !opens || inWord(before) {
		return token{}, false
	}
	for i, r := range text[start+size:] {
		end := start + size + i + utf8.RuneLen(r)
		if after, _ := utf8.DecodeRuneInString(text[end:]); r != closing || narrow(r) == '\'' && inWord(after) {
			continue
		}
		inner := text[start+size : start+size+i]
		if inner == "" || inner != strings.TrimSpace(inner) {
			break
		}
		return token{text: `"` + strings.ToLower(inner) + `"`, raw: inner, start: start, end: end, quoted: true}, true
	}
	return token{}, false
}

func trimOpening(tokens []token) []token {
	for _, words := range courtesies {
		if len(tokens) >= len(words) && slices.Equal(texts(tokens[:len(words)]), words) {
			if tokens = tokens[len(words):]; len(tokens) > 0 && tokens[0].text == "," {
				tokens = tokens[1:]
			}
		}
	}
	return tokens
}

func trimClosing(tokens []token) []token {
	tokens = trimStops(tokens)
	if n := len(tokens); n > 0 && tokens[n-1].text == "please" {
		if tokens = tokens[:n-1]; n > 1 && tokens[n-2].text == "," {
			return tokens[:n-2]
		}
	}
	return tokens
}

func trimStops(tokens []token) []token {
	for len(tokens) > 0 && stops[tokens[len(tokens)-1].text] {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

func texts(tokens []token) []string {
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = t.text
	}
	return words
}

// fold is the same for texts that differ only in case and spacing.
func fold(tokens []token) string {
	if len(tokens) == 1 {
		return tokens[0].text
	}
	return strings.Join(texts(tokens), " ")
}

func foldText(text string) string { return fold(trimStops(tokenize(text))) }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
