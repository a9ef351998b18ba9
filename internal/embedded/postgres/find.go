package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

const (
	binVariable   = "COUNTERSIGN_POSTGRES_BIN"
	oldestVersion = 13
)

// Find returns the folder of the Postgres that wrote the data in dir or, with no data, of the newest
// usable one on this machine. If there is none, the error says how to install one.
func Find(dir string) (binDir string, err error) {
	major, err := dataVersion(dir)
	if err != nil {
		return "", err
	}
	as, err := accountFor(filepath.Join(dir, homeName))
	if err != nil {
		return "", err
	}
	return find(context.Background(), as, major)
}

func find(ctx context.Context, as *account, wanted int) (string, error) {
	newest, newestMajor := "", 0
	var unusable error
	for _, binDir := range candidates() {
		major, err := versionIn(ctx, as, binDir)
		switch {
		case err != nil:
			unusable = errors.Join(unusable, err)
		case major == wanted:
			return binDir, nil
		case major > newestMajor:
			newest, newestMajor = binDir, major
		}
	}
	switch {
	case newest != "" && wanted == noData:
		return newest, nil
	case newest != "":
		return "", errors.Join(fmt.Errorf("the data was written by Postgres %[1]d, but %[2]s is Postgres %[3]d. It was left untouched. "+
			"Install Postgres %[1]d beside it (set %[4]s if it is in an unusual place), or convert %[5]s in the data folder with pg_upgrade",
			wanted, newest, newestMajor, binVariable, filepath.Join(homeName, dataName)), unusable)
	case unusable != nil:
		return "", fmt.Errorf("found no usable Postgres: %w", unusable)
	}
	return "", fmt.Errorf("found no Postgres. Install it with: %s", installCommand())
}

// candidates lists the folders that may hold Postgres's programs.
func candidates() []string {
	if chosen := os.Getenv(binVariable); chosen != "" {
		return []string{chosen}
	}
	var programs []string
	if onPath, err := exec.LookPath("postgres"); err == nil {
		programs = append(programs, onPath)
	}
	for _, prefix := range []string{
		"/usr/lib/postgresql/*",                                                 // Debian, Ubuntu
		"/usr/pgsql-*", "/usr/lib/postgresql[0-9]*", "/usr", "/usr/local/pgsql", // RPM, SUSE, Arch, from source
		"/opt/homebrew/opt/postgresql*", "/usr/local/opt/postgresql*", "/home/linuxbrew/.linuxbrew/opt/postgresql*",
		"/Applications/Postgres.app/Contents/Versions/*",
		os.Getenv("CONDA_PREFIX"), "/opt/conda",
	} {
		matches, _ := filepath.Glob(prefix + "/bin/postgres")
		programs = append(programs, matches...)
	}
	var dirs []string
	for _, program := range programs {
		if resolved, err := filepath.EvalSymlinks(program); err == nil && !slices.Contains(dirs, filepath.Dir(resolved)) {
			dirs = append(dirs, filepath.Dir(resolved))
		}
	}
	return dirs
}

// versionIn runs the server as the account that it would have, which proves that this account can.
func versionIn(ctx context.Context, as *account, binDir string) (major int, err error) {
	if !filepath.IsAbs(binDir) {
		return 0, fmt.Errorf("%s must be an absolute path, not %q", binVariable, binDir)
	}
	if _, err := os.Stat(filepath.Join(binDir, "initdb")); err != nil {
		return 0, err
	}
	output, err := command(ctx, as, filepath.Join(binDir, "postgres"), "--version").CombinedOutput()
	if err != nil {
		return 0, as.explain(fmt.Errorf("run Postgres in %s: %w %s", binDir, err, output))
	}
	if _, err := fmt.Sscanf(string(output), "postgres (PostgreSQL) %d", &major); err != nil || major < oldestVersion {
		return 0, fmt.Errorf("%s holds %q, but Postgres %d or later is needed", binDir, output, oldestVersion)
	}
	return major, nil
}

func installCommand() string {
	sudo := "sudo "
	if os.Geteuid() == 0 {
		sudo = ""
	}
	for _, manager := range []struct{ program, command string }{
		{"apt-get", sudo + "apt-get install -y postgresql"},
		{"dnf", sudo + "dnf install -y postgresql-server postgresql-contrib"},
		{"zypper", sudo + "zypper install -y postgresql-server postgresql-contrib"},
		{"apk", sudo + "apk add postgresql postgresql-contrib"},
		{"pacman", sudo + "pacman -S postgresql"},
	} {
		if _, err := exec.LookPath(manager.program); err == nil {
			return manager.command
		}
	}
	if runtime.GOOS == "darwin" {
		return "brew install postgresql@17"
	}
	return "conda install -c conda-forge postgresql"
}
