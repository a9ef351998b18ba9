package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/core"
)

const numeral = `(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?`

// token matches as much of CEL's lexical grammar as tells numbers and braces from text.
var token = regexp.MustCompile(`(?s)^(?:` + strings.Join([]string{
	`(?i:b?r|rb)(?:""".*?"""|'''.*?'''|"[^"\n]*"|'[^'\n]*')`,
	`"""(?:\\.|[^\\])*?"""`, `'''(?:\\.|[^\\])*?'''`,
	`"(?:\\.|[^\\"\n])*"`, `'(?:\\.|[^\\'\n])*'`, "`[^`]*`",
	`//[^\n]*`, `0[xX][[:xdigit:]]+`, numeral, `[A-Za-z_]\w*`, `.`,
}, "|") + `)`)

var (
	wholeNumeral  = regexp.MustCompile(`^` + numeral + `$`)
	signedNumeral = regexp.MustCompile(`^(-?)\s*(` + numeral + `)`)
)

// Cut splits the text that follows a "{{" at the "}}" that closes it. Braces in the expression's
// own strings and map literals do not count.
func Cut(text string) (source, rest string, err error) {
	window := core.Prefix(text, MaxLength+len("}}"))
	for at, depth := 0, 0; at < len(window); {
		next := token.FindString(window[at:])
		switch {
		case depth == 0 && strings.HasPrefix(window[at:], "}}"):
			return text[:at], text[at+len("}}"):], nil
		case next == "{":
			depth++
		case next == "}" && depth > 0:
			depth--
		}
		at += len(next)
	}
	if len(window) < len(text) {
		return "", "", fmt.Errorf("{{ is not closed by }} within %d bytes", MaxLength)
	}
	return "", "", errors.New("{{ is not closed by }}; for the braces themselves, write {{ '{{' }}")
}

// maskNumerals replaces each number that CEL's parser would find too large by a small one of the
// same width. The compiler reads the true digits from the source.
func maskNumerals(source string) string {
	var masked strings.Builder
	for source != "" {
		next := token.FindString(source)
		source = source[len(next):]
		if wholeNumeral.MatchString(next) && overflows(next) {
			next = "1." + strings.Repeat("0", len(next)-len("1."))
		}
		masked.WriteString(next)
	}
	return masked.String()
}

func overflows(numeral string) bool {
	_, err := strconv.ParseInt(numeral, 10, 64)
	if strings.ContainsAny(numeral, ".eE") {
		_, err = strconv.ParseFloat(numeral, 64)
	}
	return err != nil
}
