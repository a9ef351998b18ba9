//go:build linux && (amd64 || arm64)

package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	scriptEndings = []string{".js", ".mjs", ".cjs", ".ts", ".py"}
	// manifests mark the top folder of a package.
	manifests = []string{"package.json", "pyproject.toml", "setup.py", "requirements.txt"}
)

// codeFinder collects the paths that a program needs in order to run. They need not exist.
type codeFinder struct {
	command Command
	hidden  hiddenPaths
	paths   []string
}

func (f *codeFinder) add(paths ...string) { f.paths = append(f.paths, paths...) }

// addProgram adds an executable, the installation that it is part of, and its interpreter.
func (f *codeFinder) addProgram(path string) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || slices.Contains(f.paths, path) {
		return
	}
	f.add(path)
	// The Python of a virtual environment is a link out of it, so both ends count.
	f.addInstallation(filepath.Dir(path))
	f.addInstallation(filepath.Dir(resolved))
	line, _, _ := strings.Cut(head(resolved), "\n")
	shebang, isScript := strings.CutPrefix(line, "#!")
	if !isScript {
		return
	}
	f.addPackage(resolved)
	for _, word := range strings.Fields(shebang) {
		if filepath.Base(word) == "env" || strings.HasPrefix(word, "-") || strings.Contains(word, "=") {
			continue
		}
		if interpreter, err := f.command.find(word); err == nil {
			f.addProgram(interpreter)
		}
		return
	}
}

// addInstallation adds what belongs with a folder of programs, as nvm, conda, venv and pyenv lay it out.
func (f *codeFinder) addInstallation(programs string) {
	prefix := filepath.Dir(programs)
	switch filepath.Base(programs) {
	case "shims":
		f.addWhole(prefix)
	case "bin":
		f.addWhole(filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "libexec"))
		if settings := filepath.Join(prefix, "pyvenv.cfg"); exists(settings) {
			f.add(settings, programs)
			f.addProgram(filepath.Join(programs, "python"))
		}
	}
}

func (f *codeFinder) addIfScript(path string) {
	if slices.Contains(scriptEndings, filepath.Ext(path)) {
		f.addPackage(path)
	}
}

// addPackage adds the nearest package around a script, and each node_modules that Node would search.
func (f *codeFinder) addPackage(script string) {
	found := false
	for folder := script; folder != "/"; {
		folder = filepath.Dir(folder)
		f.add(filepath.Join(folder, "node_modules"), filepath.Join(folder, "package.json"))
		if !found && slices.ContainsFunc(manifests, func(name string) bool { return exists(filepath.Join(folder, name)) }) {
			found = true
			f.addWhole(folder)
		}
	}
}

// addWhole adds folders that hold only code. A home, the folder of temporary files and the
// service's own folder hold much else, whatever manifest lies in them.
func (f *codeFinder) addWhole(folders ...string) {
	others := append(hiddenPaths{realPath(os.TempDir())}, f.hidden...)
	if home, err := os.UserHomeDir(); err == nil {
		others = append(others, realPath(home))
	}
	for _, folder := range folders {
		if len(others.beneath(realPath(folder))) == 0 {
			f.add(folder)
		}
	}
}

// head returns as much of a file as the kernel reads to find its interpreter.
func head(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return string(start)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
