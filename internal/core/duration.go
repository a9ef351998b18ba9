package core

import "time"

// Duration is a time.Duration that is written as "48h".
type Duration struct{ time.Duration }

// UnmarshalText reads Go's duration syntax.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}

// MarshalText writes Go's duration syntax.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
