package core

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable spells out line breaks, control characters and invisible formatting as \uXXXX,
// so that outside text cannot forge a line, steer a terminal or hide part of itself.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			out.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

// OneLine makes a short, printable line of outside text. Mask it first, as half a secret would not be recognised.
func OneLine(text string, limit int) string {
	return Printable(Shorten(strings.Join(strings.Fields(text), " "), limit))
}

// Prefix returns at most limit bytes of text, ending on a whole character.
func Prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Shorten is Prefix with an ellipsis where text was cut.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Prefix(text, limit) + "…"
}

// Count writes "1 call" or "3 calls".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// IsChinese reports whether text has a Chinese character.
func IsChinese(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return unicode.Is(unicode.Han, r) })
}
