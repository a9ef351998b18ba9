//go:build linux || darwin

package app

import "syscall"

// freeBytes is the room that an ordinary user has on a folder's disk.
func freeBytes(dir string) (free uint64, known bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return disk.Bavail * uint64(disk.Bsize), true
}
