//go:build !linux && !darwin

package disk

// Free knows nothing on this platform.
func Free(string) (free uint64, known bool) { return 0, false }
