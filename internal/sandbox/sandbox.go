// Package sandbox runs the program of a stdio source: with a clean environment, confined to what
// it is granted, and for no longer than the service lives.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Command is a program and what it may reach. Relative paths start at Dir.
type Command struct {
	Program string
	Args    []string
	// Env is added to PATH, LANG and a private HOME and TMPDIR. Nothing else is inherited.
	Env map[string]string
	Dir string
	// Hidden paths stay out of sight even inside a granted folder. Relative ones start at this
	// process's own working directory.
	Hidden []string
	// Read and Write are granted beyond the program itself and the paths that Args name.
	Read, Write []string
	Network     bool
	// Trusted runs the program with no confinement.
	Trusted bool
}

// environment lists the child's variables. private is the folder that only it uses.
func (c Command) environment(private string) []string {
	values := map[string]string{
		"PATH": c.searchPath(), "LANG": cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
		"HOME": filepath.Join(private, "home"), "TMPDIR": filepath.Join(private, "tmp"),
	}
	maps.Copy(values, c.Env)
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		list = append(list, name+"="+values[name])
	}
	return list
}

func (c Command) searchPath() string { return cmp.Or(c.Env["PATH"], os.Getenv("PATH")) }

// abs leaves ".." alone, since what it means depends on the links before it.
func (c Command) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.Dir + string(filepath.Separator) + path
}

// find returns the path of a program as the child's own PATH and working directory would find it.
func (c Command) find(program string) (string, error) {
	if filepath.Base(program) != program {
		return exec.LookPath(c.abs(program))
	}
	for _, dir := range filepath.SplitList(c.searchPath()) {
		if path, err := exec.LookPath(c.abs(filepath.Join(dir, program))); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the program %q is not on PATH", program)
}

// newPrivateFolder makes the child's HOME and TMPDIR.
func newPrivateFolder() (string, error) {
	private, err := os.MkdirTemp("", "countersign-source-")
	if err != nil {
		return "", err
	}
	return private, errors.Join(os.Mkdir(filepath.Join(private, "home"), 0o700), os.Mkdir(filepath.Join(private, "tmp"), 0o700))
}

// noSandbox is the refusal to run an untrusted program unconfined.
func noSandbox(reason string) error {
	return fmt.Errorf("no adequate sandbox is available: %s; set trusted = true on the source to run it without one", reason)
}
