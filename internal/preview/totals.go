package preview

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"countersign/boundary"
	"countersign/internal/core"
)

// maxExponent keeps an amount such as 1e999999999 from being written out.
const maxExponent = 60

// totals gives each line its amount, and adds them up for each currency, exactly. Negative
// amounts are added up apart, so that they cannot hide what goes out.
func totals(tool *boundary.Tool, lines []*core.Line) (all []core.Total, inWords string) {
	sums, counts, unread := map[string]decimal.Decimal{}, map[string]int{}, 0
	for _, line := range lines {
		amount, currency, ok := amountOf(tool, line)
		if !ok {
			unread++
			continue
		}
		if line.Amount, line.Currency = plain(amount), currency; amount.IsNegative() {
			currency += "\x00"
		}
		sums[currency] = sums[currency].Add(amount)
		counts[currency]++
	}
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		total := core.Total{Tool: tool.FullName(), Currency: strings.TrimSuffix(key, "\x00"), Amount: plain(sums[key]), Calls: counts[key]}
		all, parts = append(all, total), append(parts, strings.TrimSpace(grouped(total.Amount)+" "+total.Currency))
	}
	if unread > 0 {
		parts = append(parts, core.Count(unread, "amount")+" that cannot be read")
	}
	return all, "total " + strings.Join(parts, " and ")
}

func amountOf(tool *boundary.Tool, line *core.Line) (amount decimal.Decimal, currency string, ok bool) {
	args, _ := core.Decode(line.Args)
	variables := map[string]any{"args": args}
	value, err := tool.Amount.Eval(variables)
	if number, isNumber := value.(json.Number); isNumber {
		value = string(number)
	}
	text, _ := value.(string)
	if err != nil || len(text) > 2*maxExponent {
		return amount, "", false
	}
	if amount, err = decimal.NewFromString(text); err != nil || max(amount.Exponent(), -amount.Exponent()) > maxExponent {
		return amount, "", false
	}
	if tool.Currency == nil {
		return amount, "", true
	}
	value, err = tool.Currency.Eval(variables)
	return amount, quotedIfOdd(core.Shorten(strings.ToUpper(fmt.Sprint(value)), 16)), err == nil
}

// plain writes 48210.5 as 48210.50, and drops no digit.
func plain(amount decimal.Decimal) string { return amount.StringFixed(max(-amount.Exponent(), 2)) }

func grouped(amount string) string {
	whole, fraction, _ := strings.Cut(amount, ".")
	for at := len(whole) - 3; at > 0 && whole[at-1] != '-'; at -= 3 {
		whole = whole[:at] + "," + whole[at:]
	}
	return whole + "." + fraction
}
