package schedules

import (
	"strings"
	"time"
	_ "time/tzdata" // A zone must mean the same on a host that has no zone files.

	"github.com/robfig/cron/v3"

	"countersign/internal/core"
)

const (
	// wildcard is the bit that the parser sets in a field that is *.
	wildcard = 1 << 63
	allHours = 1<<24 - 1
	maxEvery = 24 * time.Hour
	// maxCounted bounds the work of counting the times that a long outage has missed.
	maxCounted = 100_000
)

// A timetable is a calendar in a zone, or else an interval counted from the Unix epoch.
type timetable struct {
	calendar *cron.SpecSchedule
	every    time.Duration
	zone     *time.Location
}

func parseTimetable(text, zoneName string) (t timetable, err error) {
	if t.zone, err = time.LoadLocation(zoneName); err != nil || zoneName == "" || zoneName == "Local" {
		return t, core.Errorf(core.CodeInvalid, "%.60q is not a time zone: give its IANA name, such as Europe/Berlin or UTC", zoneName)
	}
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if interval, found := strings.CutPrefix(text, "@every "); found {
		if t.every, err = time.ParseDuration(interval); err != nil || t.every < time.Second || t.every > maxEvery || t.every%time.Second != 0 {
			return t, core.Errorf(core.CodeInvalid, "@every takes whole seconds from 1s to 24h, such as @every 15m")
		}
		return t, nil
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return t, core.Errorf(core.CodeInvalid, `cron takes minute, hour, day, month and weekday, as in "0 9 * * MON": %v`, err)
	}
	t.calendar = parsed.(*cron.SpecSchedule)
	switch {
	case (t.calendar.Dom|t.calendar.Dow)&wildcard == 0:
		return t, core.Errorf(core.CodeInvalid, "cron gives both a day and a weekday, which some read as either and some as both: make one of them *")
	case t.next(time.Now()).IsZero():
		return t, core.Errorf(core.CodeInvalid, "cron names a date that never comes")
	}
	return t, nil
}

// next returns the first time after after. When the clocks change, a set time of day still comes exactly once.
func (t timetable) next(after time.Time) time.Time {
	if t.calendar == nil {
		seconds := int64(t.every / time.Second)
		return time.Unix((after.Unix()/seconds+1)*seconds, 0).In(t.zone)
	}
	if t.calendar.Hour&allHours == allHours {
		return t.calendar.Next(after.In(t.zone))
	}
	for wall := t.calendar.Next(t.wall(after)); !wall.IsZero(); wall = t.calendar.Next(wall) {
		if at := t.first(wall); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// wall returns what the zone's clocks show at an instant, as a time in UTC.
func (t timetable) wall(at time.Time) time.Time {
	_, offset := at.In(t.zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// first returns the instant at which the zone's clocks first show wall, or jump over it.
func (t timetable) first(wall time.Time) time.Time {
	at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, t.zone)
	began, ends := at.ZoneBounds()
	switch shown := t.wall(at); {
	case shown.After(wall):
		return began
	case shown.Before(wall):
		return ends
	}
	if before := began.Add(-time.Second); !began.IsZero() && !t.wall(before).Before(wall) {
		return before.Add(wall.Sub(t.wall(before)))
	}
	return at
}

// arrears splits the times from due to now into the latest, if it is within catchUp, and a count of the others.
func (t timetable) arrears(due, now time.Time, catchUp time.Duration) (latest time.Time, missed int) {
	for at := t.next(now.Add(-catchUp)); !at.IsZero() && !at.After(now); at = t.next(at) {
		if !at.Before(due) {
			latest = at
		}
	}
	for at := due; !at.IsZero() && !at.After(now) && !at.Equal(latest) && missed < maxCounted; at = t.next(at) {
		missed++
	}
	return latest, missed
}
