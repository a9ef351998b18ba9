//go:build linux && (amd64 || arm64)

package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// kernelFolders show other processes and whole disks, so a grant of / leaves them out.
var kernelFolders = []string{"/proc", "/sys", "/dev"}

// inKernel reports whether path is in one of kernelFolders, other than the shared folder of ordinary files.
func inKernel(path string) bool {
	return hiddenPaths(kernelFolders).cover(path) && !within(filepath.Dir(path), "/dev/shm")
}

// hiddenPaths are real paths, which need not exist yet.
type hiddenPaths []string

// hide resolves paths. Each link on the way is hidden too, since replacing it would redirect the service.
func hide(paths []string) (hiddenPaths, error) {
	var hidden hiddenPaths
	for _, path := range paths {
		if path == "" {
			continue
		}
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		hidden = append(append(hidden, realPath(path)), linksIn(path)...)
	}
	return hidden, nil
}

// linksIn returns where each symbolic link among the parts of an absolute path really lies.
func linksIn(path string) []string {
	var links []string
	for path = filepath.Clean(path); path != "/"; path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			links = append(links, inRealFolder(path))
		}
	}
	return links
}

// realPath resolves as much of path as exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	return inRealFolder(path)
}

func inRealFolder(path string) string {
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// cover reports whether path is hidden.
func (h hiddenPaths) cover(path string) bool {
	return slices.ContainsFunc(h, func(hidden string) bool { return within(path, hidden) })
}

// beneath returns those that lie in folder.
func (h hiddenPaths) beneath(folder string) hiddenPaths {
	return slices.DeleteFunc(slices.Clone(h), func(hidden string) bool { return !within(hidden, folder) })
}

// cutFrom returns g less what is hidden. Landlock cannot take away beneath what it grants, so a folder
// that holds something hidden is granted entry by entry. A file that is saved there later, such as a
// new version of the configuration, is therefore out of reach too.
func (h hiddenPaths) cutFrom(g grant) []grant {
	if h.cover(g.path) {
		return nil
	}
	if g.path == "/" {
		h = slices.Concat(h, kernelFolders)
	}
	if h = h.beneath(g.path); len(h) == 0 {
		return []grant{g}
	}
	var grants []grant
	// The right to list a folder would extend to a hidden folder within it.
	if !slices.ContainsFunc(h, isFolder) {
		grants = append(grants, grant{g.path, mayList})
	}
	entries, _ := os.ReadDir(g.path)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			grants = append(grants, h.cutFrom(grant{filepath.Join(g.path, entry.Name()), g.access})...)
		}
	}
	return grants
}
