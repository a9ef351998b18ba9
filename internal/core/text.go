package core

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unseen reports whether r is a line break, a control character or invisible formatting.
func Unseen(r rune) bool {
	return (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// Printable spells out each Unseen character as \uXXXX,
// so that outside text cannot forge a line, steer a terminal or hide part of itself.
func Printable(text string) string { return PrintableBut(text, "") }

// PrintableLines is Printable for text whose line breaks are meant.
func PrintableLines(text string) string { return PrintableBut(text, "\n") }

// PrintableBut is Printable, but for the characters in meant.
func PrintableBut(text, meant string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		switch {
		case !Unseen(r) || strings.ContainsRune(meant, r):
			out.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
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
