package expr

import (
	"strings"
	"time"
	_ "time/tzdata" // A rule about office hours must not depend on what the host has installed.

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	lru "github.com/hashicorp/golang-lru/v2"
)

// zones saves reading a zone's file on each call, as CEL's own functions do.
var zones = must(lru.New[types.String, *time.Location](1024))

// inZone gives a named zone to a function such as getHours as a shifted UTC time.
func inZone(inUTC operation) operation {
	return func(r *run, args []ref.Val) ref.Val {
		moment, isTime := args[0].(types.Timestamp)
		name, isText := args[len(args)-1].(types.String)
		if !isTime || !isText || strings.Contains(string(name), ":") {
			return inUTC(r, args)
		}
		r.charge(sizeOf(name))
		zone, cached := zones.Get(name)
		if !cached {
			var err error
			if zone, err = time.LoadLocation(string(name)); err != nil || zone == time.Local {
				r.charge(2000)
				return types.NewErr("%.60q is not a time zone such as Europe/Paris or +01:00", string(name))
			}
			zones.Add(name, zone)
		}
		_, offset := moment.In(zone).Zone()
		return inUTC(r, []ref.Val{types.Timestamp{Time: moment.Time.Add(time.Duration(offset) * time.Second)}})
	}
}

// dateToTimestamp lets timestamp() take a bare date, as midnight UTC.
func dateToTimestamp(_ *run, args []ref.Val) ref.Val {
	if text, ok := args[0].(types.String); ok && len(text) == len(time.DateOnly) {
		if day, err := time.Parse(time.DateOnly, string(text)); err == nil {
			return types.Timestamp{Time: day}
		}
	}
	return nil
}
