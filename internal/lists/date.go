package lists

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var dateOrders = []string{"dmy", "mdy", "ymd"}

// lastShortYear is the last two-digit year that is surely of this century.
const lastShortYear = 49

var (
	midnight   = regexp.MustCompile(`(?i)[ T](0?0:00(:00(\.0+)?)?Z?|12:00(:00)? AM)$`)
	weekday    = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)
	dateParts  = regexp.MustCompile(`(?i)^(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. 年]+)(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 月]+(\d{1,4})日?$`)
	packedDate = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)$`)
)

// dateReadings returns the date that text is in each order in which it is one. It returns a
// separator only for a date whose order is a matter of custom: all numbers, with no full year first.
func dateReadings(text string) (readings map[string]string, separator string) {
	text = weekday.ReplaceAllString(midnight.ReplaceAllString(plainly(text), ""), "")
	parts := dateParts.FindStringSubmatch(packedDate.ReplaceAllString(text, "$1-$2-$3"))
	if parts == nil {
		return nil, ""
	}
	readings = map[string]string{}
	for _, order := range dateOrders {
		part := func(letter string) string {
			return []string{parts[1], parts[3], parts[4]}[strings.Index(order, letter)]
		}
		if date, ok := dateOf(part("y"), part("m"), part("d")); ok {
			readings[order] = date
		}
	}
	if _, err := strconv.Atoi(parts[1] + parts[3]); err != nil || len(parts[1]) == 4 {
		if readings["dmy"] != "" {
			delete(readings, "ymd") // Spreadsheets write 15-Jan-27 with the day first.
		}
		return readings, ""
	}
	return readings, parts[2][:1]
}

func dateOf(year, month, day string) (string, bool) {
	y, _ := strconv.Atoi(year)
	m, _ := strconv.Atoi(month)
	d, _ := strconv.Atoi(day)
	for named := time.January; named <= time.December && len(month) >= 3; named++ {
		if strings.HasPrefix(strings.ToLower(named.String()), strings.ToLower(month)) {
			m = int(named)
		}
	}
	if len(year) == 2 && y <= lastShortYear {
		y += 2000
	}
	date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
	return date.Format(time.DateOnly), y >= 1000 && len(day) <= 2 && int(date.Month()) == m && date.Day() == d
}

func (c *column) surveyDate(row row) {
	if readings, separator := dateReadings(row.cell(c.at)); len(readings) == 1 && separator != "" {
		for order := range readings {
			if c.orders[separator+order] == 0 {
				c.orders[separator+order] = row.n
			}
		}
	}
}

func (r *reading) date(c *column, row row) (any, error) {
	text := row.cell(c.at)
	readings, separator := dateReadings(text)
	dates := slices.Compact(slices.Sorted(maps.Values(readings)))
	proven := slices.DeleteFunc(slices.Clone(dateOrders), func(order string) bool { return c.orders[separator+order] == 0 })
	switch {
	case len(dates) == 0:
		return nil, fmt.Errorf("%.40q is not a date: write it as in 2027-01-31", text)
	case r.Dates != "" && separator != "" && readings[r.Dates] == "":
		return nil, fmt.Errorf("%q is not a date in the order %s", text, r.Dates)
	case r.Dates != "" && separator != "":
		return readings[r.Dates], nil
	case len(dates) == 1:
		return dates[0], nil
	case len(proven) == 1 && readings[proven[0]] != "":
		if !c.noted {
			c.noted = true
			r.note("In %s, %q is read as %s, going by row %d.", c.name, text, readings[proven[0]], c.orders[separator+proven[0]])
		}
		return readings[proven[0]], nil
	}
	return nil, fmt.Errorf("%q could be %s: write it with the year first and in full, or give --dates dmy, mdy or ymd", text, strings.Join(dates, " or "))
}
