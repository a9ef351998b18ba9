package lists

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"
)

// currencyColumn is the column that the signs beside amounts must agree with.
const currencyColumn = "currency"

var currencySign = regexp.MustCompile(`^([A-Z]{0,2}\p{Sc}|kr|zł|Kč|Ft)$`)

// isCurrency reports whether text is a currency's sign or code. Cents are none: 50¢ is not 50.
func isCurrency(text string) bool {
	if currencySign.MatchString(text) {
		return !strings.HasSuffix(text, "¢")
	}
	unit, err := currency.ParseISO(text)
	return err == nil && unit.String() == text
}

// denotes reports whether sign can stand for the currency with a code.
func denotes(sign, code string) bool {
	unit, err := currency.ParseISO(code)
	if err != nil {
		return sign == code
	}
	narrow := fmt.Sprint(currency.NarrowSymbol(unit))
	return slices.Contains([]string{unit.String(), fmt.Sprint(currency.Symbol(unit)), narrow, unit.String()[:2] + narrow, unit.String()[:1] + narrow}, sign)
}

func agree(a, b string) bool { return a == "" || b == "" || denotes(a, b) || denotes(b, a) }

// currencyOf returns the currency that a row names, or else that the schema gives it.
func (r *reading) currencyOf(row row) string {
	named := ""
	if r.currency != nil {
		named = row.cell(r.currency.at)
	}
	preset, _ := r.shape.presets[currencyColumn].(string)
	return cmp.Or(named, preset)
}

// checkCurrency makes sure that dropping an amount's sign loses nothing.
func (r *reading) checkCurrency(c *column, row row, sign string) error {
	if !agree(sign, c.unit) {
		return fmt.Errorf("it is in %s, and its heading says %s", sign, c.unit)
	}
	sign = cmp.Or(sign, c.unit)
	if named := r.currencyOf(row); !agree(sign, named) {
		return fmt.Errorf("it is in %s, and the row's currency is %.10q", sign, named)
	} else if named != "" && slices.Contains(r.columns, r.currency) {
		return nil
	}
	// No currency goes with the amount, so the rows must not differ in it.
	sign = cmp.Or(sign, r.currencyOf(row))
	if c.marked = cmp.Or(c.marked, sign); !agree(sign, c.marked) {
		return fmt.Errorf("it is in %.10q and an earlier row in %.10q, and the list has no currency to tell them apart", sign, c.marked)
	}
	return nil
}
