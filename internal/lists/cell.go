package lists

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A column is a field at its place in the file.
type column struct {
	field
	at int
	// unit is the currency in the heading, and marked the first that a cell has.
	unit, marked string
	// roles and orders hold, for each way of spelling that the column's cells prove, the first row that does.
	roles  map[role]int
	orders map[string]int
	// noted is true once the person has been told how a spelling was settled.
	noted bool
}

func (c *column) dated() bool { return c.Format == "date" }

// survey learns from the cells that can be read only one way.
func (c *column) survey(rows []row) {
	c.roles, c.orders = map[role]int{}, map[string]int{}
	for _, row := range rows {
		if c.numeric() {
			c.surveyAmount(row)
		} else if c.dated() {
			c.surveyDate(row)
		}
	}
}

// rounded is what a spreadsheet makes of a long number, such as an account's.
var rounded = regexp.MustCompile(`^-?\d([.,]\d+)?E[+-]\d\d$`)

// cell returns nil for an empty cell.
func (r *reading) cell(c *column, row row) (any, error) {
	text := row.cell(c.at)
	switch {
	case text == "":
		return nil, nil
	case rounded.MatchString(text):
		return nil, fmt.Errorf("%.40q has been rounded by a spreadsheet: format the column as text, and enter its digits again", text)
	case text[0] == '#' && slices.Contains([]string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}, text):
		return nil, fmt.Errorf("%s is a spreadsheet's error", text)
	case c.numeric():
		return r.amount(c, row)
	case c.dated():
		return r.date(c, row)
	case c.Format == "date-time":
		text = strings.Replace(text, " ", "T", 1)
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return nil, fmt.Errorf("%.40q is not a time with its zone, such as 2027-01-31T09:00:00+01:00", row.cell(c.at))
		}
	case slices.Contains(c.Type, "boolean") && !slices.Contains(c.Type, "string"):
		return truth(text)
	case slices.Contains(c.Type, "array") || slices.Contains(c.Type, "object"):
		return nil, errors.New("a cell cannot hold a list or an object; give the parameter as JSON")
	}
	return c.choice(text), nil
}

func truth(text string) (any, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "1":
		return true, nil
	case "false", "no", "n", "0":
		return false, nil
	}
	return nil, fmt.Errorf("%.40q is neither yes nor no", text)
}

// choice spells text as the schema's enum does, and a currency's code in capitals.
func (c *column) choice(text string) string {
	spelled := ""
	for _, choice := range c.Enum {
		if word, _ := choice.(string); word == text {
			return text
		} else if strings.EqualFold(word, text) {
			spelled = word
		}
	}
	if c.Enum == nil && fold(c.name) == currencyColumn && len(text) == 3 && isCurrency(strings.ToUpper(text)) {
		return strings.ToUpper(text)
	}
	return cmp.Or(spelled, text)
}
