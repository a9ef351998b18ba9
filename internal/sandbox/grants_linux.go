//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type access int

const (
	mayList access = iota
	mayRead
	// mayWrite makes no symbolic links, which would mislead whoever else uses the folder.
	mayWrite
	mayOwn
)

// grant is access to a path and all that is beneath it.
type grant struct {
	path   string
	access access
}

// systemPaths hold the libraries and settings that any program may need, and no secrets.
var systemPaths = strings.Fields(`
	/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/share /nix/store
	/usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/share
	/etc/ld.so.cache /etc/ld-musl-*.path /etc/localtime /etc/timezone /etc/locale.alias /etc/os-release
	/etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/host.conf /etc/resolv.conf /etc/gai.conf
	/etc/services /etc/protocols /etc/mime.types /etc/fonts /etc/python3* /etc/java*
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf
	/dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime
	/sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage`)

// grants lists all that the program may reach, by real paths, with the hidden ones cut out.
func (c Command) grants(program, private string) ([]grant, error) {
	hidden, err := hide(c.Hidden)
	if err != nil {
		return nil, err
	}
	wanted, err := c.configured(hidden)
	if err != nil {
		return nil, err
	}
	code := codeFinder{command: c, hidden: hidden}
	code.addProgram(program)
	for _, g := range c.named(wanted) {
		code.addIfScript(realPath(g.path))
		wanted = append(wanted, g)
	}
	if err := refuseMadeLinks(wanted); err != nil {
		return nil, err
	}
	for _, pattern := range systemPaths {
		matches, _ := filepath.Glob(pattern)
		code.add(matches...)
	}
	for _, path := range code.paths {
		wanted = append(wanted, grant{path, mayRead})
	}
	var granted []grant
	for _, g := range append(wanted, grant{os.DevNull, mayWrite}, grant{private, mayOwn}) {
		if g.path, err = filepath.EvalSymlinks(g.path); err == nil {
			granted = append(granted, hidden.cutFrom(g)...)
		}
	}
	return granted, nil
}

// configured returns the operator's own grants, where one that can have no effect is a mistake.
func (c Command) configured(hidden hiddenPaths) ([]grant, error) {
	var grants []grant
	for what, paths := range map[access][]string{mayRead: c.Read, mayWrite: c.Write} {
		for _, path := range paths {
			if _, err := os.Stat(c.abs(path)); err != nil {
				return nil, fmt.Errorf("the sandbox cannot grant %s: %w", path, errors.Unwrap(err))
			}
			if hidden.cover(realPath(c.abs(path))) {
				return nil, fmt.Errorf("the sandbox cannot grant %s: it is part of the service's own data or configuration", path)
			}
			grants = append(grants, grant{c.abs(path), what})
		}
	}
	return grants, nil
}

// named grants what Args name as PATH or --flag=PATH: a file to read, and a folder to write unless
// the operator has granted it for reading.
func (c Command) named(configured []grant) []grant {
	var grants []grant
	for _, arg := range c.Args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		path, what := c.abs(arg), mayRead
		if arg == "" || !exists(path) || inKernel(realPath(path)) {
			continue
		}
		if isFolder(path) && !allows(configured, realPath(path), mayRead) {
			what = mayWrite
		}
		grants = append(grants, grant{path, what})
	}
	return grants
}

// refuseMadeLinks keeps a program from widening its next start's grants, by putting a link where one of them was.
func refuseMadeLinks(grants []grant) error {
	for _, g := range grants {
		for _, link := range linksIn(g.path) {
			if allows(grants, link, mayWrite) {
				return fmt.Errorf("%s is a link that the source could have made; name %s instead", link, realPath(g.path))
			}
		}
	}
	return nil
}

// allows reports whether a grant of exactly this access covers a real path.
func allows(grants []grant, path string, what access) bool {
	return slices.ContainsFunc(grants, func(g grant) bool { return g.access == what && within(path, realPath(g.path)) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// within reports whether path is folder or lies beneath it. Both are clean and absolute.
func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
