// Package coldstart holds the garbage collector off while the program's packages initialise.
// Nearly all that they allocate stays, so collecting would only slow every command.
package coldstart

import "runtime/debug"

var usual = debug.SetGCPercent(-1)

// End lets the collector run again. main calls it first.
func End() { debug.SetGCPercent(usual) }
