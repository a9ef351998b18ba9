package schedules

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustTimetable(t *testing.T, cron, zone string) timetable {
	times, err := parseTimetable(cron, zone)
	require.NoError(t, err)
	return times
}

func instant(t *testing.T, text string) time.Time {
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return at
}

func TestNextTimes(t *testing.T) {
	for _, c := range []struct {
		cron, zone string
		times      []string
	}{
		{" 0  9 * * Mon", "Europe/Berlin", []string{"2027-03-22T09:00:00+01:00", "2027-03-29T09:00:00+02:00"}},
		{"30 2 * * *", "Europe/Berlin", []string{"2027-03-27T02:30:00+01:00", "2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"}},
		{"30 2 * * *", "America/New_York", []string{"2027-03-13T02:30:00-05:00", "2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"}},
		{"30 2 * * *", "Europe/Berlin", []string{"2027-10-30T02:30:00+02:00", "2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"}},
		{"30 1 * * *", "America/New_York", []string{"2027-11-06T01:30:00-04:00", "2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"}},
		{"@hourly", "Europe/Berlin", []string{"2027-10-31T02:00:00+02:00", "2027-10-31T02:00:00+01:00", "2027-10-31T03:00:00+01:00"}},
		{"0 0 29 2 *", "Asia/Kolkata", []string{"2027-01-01T00:00:00Z", "2028-02-29T00:00:00+05:30"}},
		{"@every 15m", "UTC", []string{"2027-01-01T00:07:00Z", "2027-01-01T00:15:00Z", "2027-01-01T00:30:00Z"}},
	} {
		for i, want := range c.times[1:] {
			assert.Equal(t, want, mustTimetable(t, c.cron, c.zone).next(instant(t, c.times[i])).Format(time.RFC3339), c.cron)
		}
	}
}

func TestADailyTimeComesOnceEachDayInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"Europe/London", "America/Santiago", "Australia/Lord_Howe", "America/Havana", "Africa/Cairo"} {
		for hour := range 4 {
			times := mustTimetable(t, time.Date(0, 1, 1, hour, random.IntN(60), 0, 0, time.UTC).Format("4 15 * * *"), zone)
			at := times.next(instant(t, "2027-01-01T12:00:00Z"))
			for range 400 {
				next := times.next(at)
				require.Equal(t, times.wall(at).AddDate(0, 0, 1).YearDay(), next.YearDay(), "%s after %s", next, at)
				at = next
			}
		}
	}
}

func TestBadTimetablesAreRefused(t *testing.T) {
	for cron, message := range map[string]string{
		"": "minute, hour", "0 9 * *": "minute, hour", "0 0 9 * * MON": "minute, hour", "61 * * * *": "above maximum", "0 9 1 * MON": "both a day and a weekday",
		"0 0 30 2 *": "never comes", "@every 500ms": "whole seconds", "@every 48h": "whole seconds", "TZ=UTC": "minute, hour", "CRON_TZ=UTC 0 9 * * *": "minute, hour",
	} {
		_, err := parseTimetable(cron, "UTC")
		assert.ErrorContains(t, err, message, cron)
	}
	for _, zone := range []string{"", "Local", "Berlin", "+01:00"} {
		_, err := parseTimetable("@daily", zone)
		assert.ErrorContains(t, err, "is not a time zone", zone)
	}
}

func TestOnlyTheLatestTimeIsMadeUpFor(t *testing.T) {
	due, daily := instant(t, "2027-01-04T09:00:00Z"), mustTimetable(t, "0 9 * * *", "UTC")
	for _, c := range []struct {
		late   time.Duration
		latest time.Time
		missed int
	}{{0, due, 0}, {9 * time.Minute, due, 0}, {11 * time.Minute, time.Time{}, 1}, {72*time.Hour + time.Minute, due.AddDate(0, 0, 3), 3}, {80 * time.Hour, time.Time{}, 4}} {
		latest, missed := daily.arrears(due, due.Add(c.late), 10*time.Minute)
		assert.True(t, c.latest.Equal(latest), c.late)
		assert.Equal(t, c.missed, missed, c.late)
	}
	_, missed := mustTimetable(t, "@every 1s", "UTC").arrears(due, due.AddDate(5, 0, 0), time.Minute)
	assert.Equal(t, maxCounted, missed)
}
