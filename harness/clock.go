package harness

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

const today = `string(now).substring(0, 10)`

// clocks are the values that a model works out from today's date, in UTC.
var clocks = sync.OnceValue(func() (compiled []*expr.Expr) {
	back := func(days string) string { return `now - duration(string(24 * (` + days + `)) + "h")` }
	text := func(moment string, length int) string {
		return `string(` + moment + `).substring(0, ` + strconv.Itoa(length) + `)`
	}
	lastMonth := back("now.getDate()")
	nextMonth := `timestamp(` + text(back("now.getDate() - 32"), 8) + ` + "01")`
	env := expr.NewEnv("now")
	for _, source := range []string{
		today, text(`now - duration("24h")`, 10), text(`now + duration("24h")`, 10),
		text(back("[2, 3, 1, 1, 1, 1, 1][now.getDayOfWeek()]"), 10), // the last working day
		text(back("(now.getDayOfWeek() + 6) % 7"), 10),              // Monday
		text(`now - duration("168h")`, 10), text(`now - duration("720h")`, 10),
		text("now", 8) + ` + "01"`, text(nextMonth+` - duration("24h")`, 10),
		text(lastMonth, 8) + ` + "01"`, text(lastMonth, 10),
		text("now", 5) + ` + "01-01"`, `string(now.getFullYear() - 1) + "-12-31"`,
		text("now", 7), text(lastMonth, 7), text("now", 4),
		"now.getFullYear()", "now.getFullYear() - 1", "(" + lastMonth + ").getFullYear()",
		"now.getMonth() + 1", "(" + lastMonth + ").getMonth() + 1",
	} {
		expression, err := env.Compile(source)
		if err != nil {
			panic(err)
		}
		compiled = append(compiled, expression)
	}
	return compiled
})

func fromClock(value any, now time.Time) (explanations []string) {
	for _, clock := range clocks() {
		if read, err := clock.Eval(map[string]any{"now": now.UTC()}); err == nil && identity(read) == identity(value) {
			explanations = append(explanations, clock.String())
		}
	}
	return explanations
}

var (
	digitRun = regexp.MustCompile(`[0-9]+`)
	dayForm  = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}`)
)

// dated reports whether a value looks as if it would have been another on another day.
func dated(name string, value any, now time.Time) (found bool) {
	core.Leaves(value, func(_, _ string, leaf any) {
		text, _ := asText(leaf)
		found = found || hasDigit(text) && named(name, calendarNames) || dayForm.MatchString(text) ||
			slices.ContainsFunc(core.Words(text), func(word string) bool { return monthNames[word] }) ||
			slices.ContainsFunc(digitRun.FindAllString(text, -1), func(digits string) bool { return nearNow(digits, now) })
	})
	return found
}

// nearNow reports whether digits are a year, a date without dashes, or a Unix time, within a year or so of now.
func nearNow(digits string, now time.Time) bool {
	switch len(digits) {
	case 4, 6, 8:
		return slices.ContainsFunc([]int{-1, 0, 1}, func(off int) bool { return strings.HasPrefix(digits, strconv.Itoa(now.Year()+off)) })
	case 10, 13:
		seconds, _ := strconv.ParseInt(digits[:10], 10, 64)
		return now.Sub(time.Unix(seconds, 0)).Abs() < 400*24*time.Hour
	}
	return false
}
