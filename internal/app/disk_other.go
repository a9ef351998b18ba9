//go:build !linux && !darwin

package app

func freeBytes(string) (free uint64, known bool) { return 0, false }
