//go:build linux || darwin

package disk

import "syscall"

// Free is the room that an ordinary user has on a folder's disk.
func Free(dir string) (free uint64, known bool) {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return 0, false
	}
	return stat.Bavail * uint64(stat.Bsize), true
}
