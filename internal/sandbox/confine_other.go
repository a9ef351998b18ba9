//go:build !linux || !(amd64 || arm64)

package sandbox

import "runtime"

// Main does nothing on a platform that has no sandbox.
func Main() {}

func (Command) confine(string, string) (launch, error) {
	return launch{}, noSandbox("it needs Linux on amd64 or arm64, and this is " + runtime.GOOS + " on " + runtime.GOARCH)
}
