package lists

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	decimalPoint = "point"
	decimalComma = "comma"
	maxNumeral   = 100
)

// A numeral is a cell that is shaped like an amount.
type numeral struct {
	negative bool
	currency string
	// point and comma are its digits if that is the decimal mark, or empty if it cannot be.
	point, comma string
}

var (
	spaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-")
	// Digits are grouped by threes or, as in India, by twos before the last three.
	withPoint = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|[1-9]\d{0,2}([ ']\d{3})+)(\.\d+)?$`)
	withComma = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}([ ']\d{3})+)(,\d+)?$`)
)

// plainly respells the spaces, marks and full-width digits that a number or a date may have.
func plainly(text string) string { return spaces.Replace(width.Fold.String(text)) }

func isNumeral(text string) bool {
	_, ok := parseNumeral(text)
	return ok
}

// parseNumeral reads digits with a sign and a currency on either side of them.
func parseNumeral(text string) (n numeral, ok bool) {
	text = plainly(text)
	first, last := strings.IndexAny(text, "0123456789"), strings.LastIndexAny(text, "0123456789")
	if first < 0 || len(text) > maxNumeral {
		return n, false
	}
	if first > 0 && strings.ContainsAny(text[first-1:first], ".,") {
		first--
	}
	before, digits, after := text[:first], text[first:last+1], text[last+1:]
	signs := strings.Map(func(r rune) rune {
		if strings.ContainsRune("+-()#", r) {
			return r
		}
		return -1
	}, before+"#"+after)
	isSign := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("+-()", r) }
	marks := strings.FieldsFunc(before+" "+after, isSign)
	if !slices.Contains([]string{"#", "+#", "-#", "#-", "(#)"}, signs) || len(marks) > 1 || len(marks) == 1 && !isCurrency(marks[0]) {
		return n, false
	}
	n.negative, n.currency = strings.ContainsAny(signs, "-("), strings.Join(marks, "")
	if withPoint.MatchString(digits) {
		n.point = plainDigits(digits, '.')
	}
	if withComma.MatchString(digits) {
		n.comma = plainDigits(digits, ',')
	}
	return n, n.point+n.comma != ""
}

func plainDigits(digits string, mark rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == mark:
			return '.'
		case unicode.IsDigit(r):
			return r
		}
		return -1
	}, digits)
}

// number writes digits as JSON does.
func (n numeral) number(digits string) json.Number {
	if digits = strings.TrimLeft(digits, "0"); digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	if n.negative && strings.Trim(digits, "0.") != "" {
		digits = "-" + digits
	}
	return json.Number(digits)
}

// A role is what a mark does in a cell.
type role struct {
	mark byte
	does int
}

const (
	groups = iota
	fewDecimals
	manyDecimals
)

func (c *column) surveyAmount(row row) {
	text := row.cell(c.at)
	n, ok := parseNumeral(text)
	if !ok || n.point != "" && n.comma != "" {
		return
	}
	decimal, group := byte('.'), byte(',')
	if n.point == "" {
		decimal, group = group, decimal
	}
	prove := func(proven role) {
		if c.roles[proven] == 0 {
			c.roles[proven] = row.n
		}
	}
	if strings.IndexByte(text, group) >= 0 {
		prove(role{group, groups})
	}
	if _, decimals, _ := strings.Cut(n.point+n.comma, "."); len(decimals) > 2 {
		prove(role{decimal, manyDecimals})
	} else if decimals != "" {
		prove(role{decimal, fewDecimals})
	}
}

// digits reads a cell of a numeric column. settledBy is the row that decided between two readings, if one had to.
func (r *reading) digits(c *column, text string) (n numeral, digits string, settledBy int, err error) {
	n, ok := parseNumeral(text)
	switch {
	case !ok:
		return n, "", 0, fmt.Errorf("%.40q is not a number", text)
	case r.Decimal == decimalPoint && n.point == "", r.Decimal == decimalComma && n.comma == "":
		return n, "", 0, fmt.Errorf("%.40q is not a number with a decimal %s", text, r.Decimal)
	case r.Decimal == decimalPoint, n.comma == "", n.point == n.comma:
		return n, n.point, 0, nil
	case r.Decimal == decimalComma, n.point == "":
		return n, n.comma, 0, nil
	}
	// One mark stands before three digits. Only a cell that uses it in just that way settles what it does:
	// 12.50 does not show that 1.250 is not twelve hundred and fifty.
	mark, thousands, fraction := byte(','), n.point, n.comma
	if strings.Contains(n.point, ".") {
		mark, thousands, fraction = '.', n.comma, n.point
	}
	grouping, few, many := c.roles[role{mark, groups}], c.roles[role{mark, fewDecimals}], c.roles[role{mark, manyDecimals}]
	switch {
	case grouping > 0 && few+many == 0:
		return n, thousands, grouping, nil
	case many > 0 && grouping == 0:
		return n, fraction, many, nil
	}
	return n, "", 0, fmt.Errorf("%q could be %s or %s: write it with no grouping, or give --decimal point or --decimal comma", text, thousands, fraction)
}

func (r *reading) amount(c *column, row row) (any, error) {
	text := row.cell(c.at)
	n, digits, settledBy, err := r.digits(c, text)
	if err != nil {
		return nil, err
	}
	if len(digits) > 1 && digits[0] == '0' && !strings.Contains(digits, ".") {
		return nil, fmt.Errorf("%.40q would lose its leading zeros as a number: drop them, or give the column the type string", text)
	}
	if settledBy > 0 && !c.noted {
		c.noted = true
		r.note("In %s, %q is read as %s, going by row %d.", c.name, text, n.number(digits), settledBy)
	}
	if whole, fraction, _ := strings.Cut(digits, "."); !slices.Contains(c.Type, "number") && strings.Trim(fraction, "0") == "" {
		digits = whole
	}
	return n.number(digits), r.checkCurrency(c, row, n.currency)
}
