package background

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic marks a fault in Countersign, which trying again would only repeat.
var ErrPanic = errors.New("panic")

// Guarded turns a panic in run into an error, so that it takes down no other task.
func Guarded(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return run()
}
