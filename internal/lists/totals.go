package lists

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"

	"countersign/internal/core"
)

const totalWords = `(grand |sub ?)?totals?|sum|(gesamt|zwischen|end)?summe|gesamt|gesamtbetrag|insgesamt|(sous )?total général|sous total|somme|suma|soma|summa|` +
	`totale|(sub|eind)?totaal|razem|итого|всего|合计|总计|小计|合計|總計|小計`

var (
	// A total's label is one of these words alone; a mention has one among others, as a vendor's name may.
	totalLabel   = regexp.MustCompile(`^(` + totalWords + `)$`)
	totalMention = regexp.MustCompile(`(^| )(` + totalWords + `)( |$)`)
)

// A tally adds up the items so far, by column: since the start and since the last total, in all and for each currency.
type tally struct {
	all, section map[tallyKey]decimal.Decimal
	items        int
}

type tallyKey struct {
	at       int
	currency string
}

// withoutTotals leaves out the rows that are surely totals, and refuses those that may be.
func (r *reading) withoutTotals(rows []row) (items []row) {
	if r.NoTotals {
		return rows
	}
	sums := tally{all: map[tallyKey]decimal.Decimal{}, section: map[tallyKey]decimal.Decimal{}}
	var previous row
	for _, row := range rows {
		amounts, currency, addsUp := r.amounts(row), strings.ToUpper(r.currencyOf(row)), false
		for at, amount := range amounts {
			for _, key := range []tallyKey{{at, ""}, {at, currency}} {
				addsUp = addsUp || !amount.IsZero() && (amount.Equal(sums.all[key]) || amount.Equal(sums.section[key]))
			}
		}
		switch look := r.look(row, previous, amounts); {
		case addsUp && (look.first && look.labelled || look.mention && look.gaps && look.bare || look.unnamed && look.bare && sums.items > 1):
			r.note("Row %d is a total, and was left out. It matches the rows above it.", row.n)
			clear(sums.section)
		case !addsUp && (look.first || look.gaps && look.labelled || look.unnamed && (look.bare || look.mention)):
			r.fault(row.n, " looks like a total, and is not the sum of the rows above it: correct or delete it; if it is an item, give --no-totals")
		case addsUp && (look.mention || sums.items > 1 && !look.sibling):
			r.fault(row.n, " is the sum of the rows above it, so it may be a total: delete it; if it is an item, give --no-totals")
		default:
			items, previous = append(items, row), row
			sums.items++
			for at, amount := range amounts {
				for _, key := range slices.Compact([]tallyKey{{at, ""}, {at, currency}}) {
					sums.all[key], sums.section[key] = sums.all[key].Add(amount), sums.section[key].Add(amount)
				}
			}
		}
	}
	return items
}

// amounts returns a row's numbers by column. Where the schema types none, any column but the first may hold one.
func (r *reading) amounts(row row) map[int]decimal.Decimal {
	amounts := map[int]decimal.Decimal{}
	typed := slices.ContainsFunc(r.columns, func(c *column) bool { return c.numeric() })
	for i, c := range r.columns {
		if c.numeric() || !typed && i > 0 {
			if n, digits, _, err := r.digits(c, row.cell(c.at)); err == nil {
				amounts[c.at] = decimal.RequireFromString(string(n.number(digits)))
			}
		}
	}
	return amounts
}

// A look is what a row has in common with a total, apart from its sum.
type look struct {
	// mention: some cell has a word for total. labelled: some cell is only that word. first: its first text has one.
	mention, labelled, first bool
	// bare: it has nothing but amounts, currencies and that word.
	bare bool
	// gaps: a column that the item above fills is empty. unnamed: that item's first cell of text is.
	gaps, unnamed bool
	// sibling: that cell is an id that is shaped like the one above.
	sibling bool
}

func (r *reading) look(row, above row, amounts map[int]decimal.Decimal) look {
	seen, begun := look{bare: true}, false
	for at, cell := range row.cells {
		if _, isAmount := amounts[at]; cell == "" || isAmount || isCurrency(cell) {
			continue
		}
		phrase := strings.Join(words(strings.Join(slices.DeleteFunc(strings.Fields(core.Prefix(cell, maxHeading)), isCurrency), " ")), " ")
		mention := totalMention.MatchString(phrase)
		if !begun {
			seen.first, begun = mention, true
		}
		seen.labelled = seen.labelled || mention && totalLabel.MatchString(phrase)
		seen.mention, seen.bare = seen.mention || mention, seen.bare && mention
	}
	for at, earlier := range above.cells {
		seen.gaps = seen.gaps || earlier != "" && row.cell(at) == ""
	}
	for _, c := range r.columns {
		own, earlier := row.cell(c.at), above.cell(c.at)
		if earlier != "" && c != r.currency && !c.dated() && !slices.Contains(c.Type, "number") {
			seen.unnamed, seen.sibling = own == "", strings.ContainsAny(own, "0123456789") && outline(own) == outline(earlier)
			break
		}
	}
	return seen
}

// outline reduces INV-1004 and INV-99 alike to "a-0".
func outline(text string) string {
	return string(slices.Compact([]rune(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '0'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, text))))
}
