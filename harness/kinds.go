package harness

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"
)

// What a parameter's `accepts` may list, besides /PATTERN/ and known:TOOL:ARGUMENT.
const (
	kindInteger = "integer"
	kindAmount  = "amount"
	kindDate    = "date"
	kindMonth   = "month"
	kindEmail   = "email"
	kindQuoted  = "quoted"
)

// readers give the value that tokens spell, in the form that a tool takes.
var readers = map[string]func([]token) (string, bool){
	kindInteger: func(tokens []token) (string, bool) {
		digits, ok := readAmount(tokens)
		return digits, ok && !strings.Contains(digits, ".")
	},
	kindAmount: readAmount,
	kindDate: calendar(time.DateOnly, time.DateOnly, "2006/1/2", "2 January 2006", "2 Jan 2006",
		"January 2 , 2006", "Jan 2 , 2006", "January 2 2006", "Jan 2 2006", "2006 年 1 月 2 日", "2006 年 1 月 2 号"),
	kindMonth: calendar("2006-01", "2006-01", "January 2006", "Jan 2006", "2006 年 1 月"),
	kindEmail: func(tokens []token) (string, bool) {
		return tokens[0].raw, len(tokens) == 1 && emailForm.MatchString(tokens[0].text)
	},
	kindQuoted: func(tokens []token) (string, bool) { return tokens[0].raw, len(tokens) == 1 && tokens[0].quoted },
}

var (
	amountForm = regexp.MustCompile(`^(0|[1-9][0-9]{0,29}|[1-9][0-9]{0,2}(,[0-9]{3}){1,9})(\.[0-9]{1,12})?$`)
	// In much of the world 1.204 is a thousand times more than in the rest.
	twoWayAmount = regexp.MustCompile(`^[1-9][0-9]{0,2}\.[0-9]{3}$`)
	emailForm    = regexp.MustCompile(`^[a-z0-9._+-]+@[a-z0-9-]+(\.[a-z0-9-]+)+$`)
)

func readAmount(tokens []token) (string, bool) {
	text := tokens[0].text
	if len(tokens) > 1 || !startsWithDigit(text) || !amountForm.MatchString(text) || twoWayAmount.MatchString(text) {
		return "", false
	}
	return strings.ReplaceAll(text, ",", ""), true
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

// calendar reads only spellings with one meaning, which 01/02/2027 is not.
func calendar(result string, layouts ...string) func([]token) (string, bool) {
	return func(tokens []token) (string, bool) {
		if len(tokens) > 6 || !startsWithDigit(tokens[0].text) && !startsWithDigit(tokens[len(tokens)-1].text) {
			return "", false
		}
		text := fold(tokens)
		for _, layout := range layouts {
			if strings.Count(layout, " ") != len(tokens)-1 {
				continue
			}
			if day, err := time.Parse(layout, text); err == nil && day.Year() >= 1900 && day.Year() < 2200 {
				return day.Format(result), true
			}
		}
		return "", false
	}
}

// asText is the text of a string or a number.
func asText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return string(value), true
	}
	return "", false
}
