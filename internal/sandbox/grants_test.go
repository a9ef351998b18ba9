//go:build linux && (amd64 || arm64)

package sandbox

import (
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHiddenPathsStayHiddenInsideAGrantedFolder(t *testing.T) {
	dir := tree(t, "conf/agent.toml", "conf/notes", "data/key", "books/ledger", "top")
	hidden := []string{dir + "/conf/agent.toml", dir + "/data", dir + "/later"}
	for name, c := range map[string]Command{
		"by argument": {Args: []string{".", "data", "data/key", "--config=conf/agent.toml"}},
		"by setting":  {Write: []string{dir}},
	} {
		t.Run(name, func(t *testing.T) {
			c.Dir, c.Hidden = dir, hidden
			p := startProbe(t, c)
			p.can("write", "top")
			p.can("write", "books/new")
			p.can("read", "conf/notes")
			p.can("list", "conf")
			for _, request := range [][]string{
				{"read", "conf/agent.toml"}, {"write", "conf/agent.toml"}, {"remove", "conf/agent.toml"},
				{"rename", "conf/notes", "conf/agent.toml"}, {"rename", "conf", "books/conf"}, {"rename", "data", "old"},
				{"read", "data/key"}, {"list", "data"}, {"write", "data/new"}, {"write", "later"},
			} {
				p.cannot(request...)
			}
			// As an editor saves it.
			put(t, dir+"/conf/saved", secret)
			require.NoError(t, os.Rename(dir+"/conf/saved", dir+"/conf/agent.toml"))
			p.cannot("read", "conf/agent.toml")
		})
	}
}

func TestHiddenLinkHidesBothItsEnds(t *testing.T) {
	dir := tree(t, "real/agent.toml", "work/file")
	require.NoError(t, os.Symlink("../real", dir+"/work/conf"))
	p := startProbe(t, Command{Dir: dir, Hidden: []string{dir + "/work/conf/agent.toml"}, Write: []string{"work", "real"}})
	p.can("write", "work/file")
	p.cannot("read", "real/agent.toml")
	p.cannot("remove", "work/conf")
}

func TestGrantOfEverythingLeavesOutOtherProcesses(t *testing.T) {
	dir := tree(t, "agent.toml", "file")
	p := startProbe(t, Command{Dir: dir, Hidden: []string{dir + "/agent.toml"}, Read: []string{"/"}})
	p.can("read", "file")
	p.cannot("read", "agent.toml")
	p.cannot("read", "/proc/"+startNeighbour(t)+"/cmdline")
}

func TestGrantOfProcShowsNoEnvironmentOrMemory(t *testing.T) {
	neighbour := "/proc/" + startNeighbour(t)
	onEachKernel(t, func(t *testing.T) {
		p := startProbe(t, Command{Read: []string{"/proc"}})
		p.can("read", neighbour+"/cmdline")
		p.cannot("read", neighbour+"/environ")
		p.cannot("open", neighbour+"/mem", "0")
	})
}

func TestArgumentsGrantWhatTheyName(t *testing.T) {
	dir := tree(t, "a/file", "b c/file", "kept/file", "rates.csv", "unnamed")
	p := startProbe(t, Command{Dir: dir, Read: []string{"kept"}, Args: []string{"--dir", dir + "/a", "--out=b c", "kept", "rates.csv", "", "-v", "missing"}})
	p.can("write", "a/new")
	p.can("write", "b c/new")
	p.can("read", "rates.csv")
	p.can("read", "kept/file")
	p.cannot("write", "rates.csv")
	p.cannot("write", "kept/file")
	p.cannot("read", "unnamed")
	p.cannot("write", "missing")
}

func TestGrantsThatCannotHoldAreRefused(t *testing.T) {
	dir := tree(t, "data/key", "work/file", "other/file")
	require.NoError(t, os.Symlink("../other", dir+"/work/out"))
	for message, c := range map[string]Command{
		"cannot grant missing":                        {Read: []string{"missing"}},
		"the service's own data or configuration":     {Write: []string{"data/key"}},
		"work/out is a link that the source could":    {Write: []string{"work"}, Read: []string{"work/out/file"}},
		"could have made; name " + dir + "/other ins": {Args: []string{"work", "work/out"}},
	} {
		c.Program, c.Dir, c.Hidden = "true", dir, []string{dir + "/data"}
		_, err := Start(c)
		assert.ErrorContains(t, err, message)
	}
}

func TestRootMayUseAnotherUsersGrantedFolder(t *testing.T) {
	dir := tree(t, "file")
	if os.Getuid() == 0 {
		require.NoError(t, os.Chown(dir, 65534, 65534))
	}
	startProbe(t, Command{Dir: dir, Write: []string{"."}}).can("write", "new")
}

func output(t *testing.T, c Command) string {
	t.Helper()
	p := start(t, c)
	printed, err := io.ReadAll(p.Stdout)
	require.NoError(t, err)
	require.Equal(t, "exit status 0", p.Exit(), p.Stderr())
	return string(printed)
}

func TestScriptGetsItsInterpreterAndPackage(t *testing.T) {
	dir := tree(t, "agent.toml", ".env")
	const script = `#!/usr/bin/env -S node --no-warnings
		const seen = name => { try { return !!require("fs").readFileSync(name) } catch { return false } }
		console.log(require("shared"), seen("tool/src/rates.json"), seen(".env"))`
	put(t, dir+"/package.json", "{}")
	put(t, dir+"/node_modules/shared/index.js", "module.exports = 'shared'")
	put(t, dir+"/tool/package.json", "{}")
	put(t, dir+"/tool/src/rates.json", "{}")
	put(t, dir+"/tool/bin/main.js", script)
	put(t, dir+"/beside.js", script)
	run := func(program string, args ...string) string {
		return output(t, Command{Program: program, Args: args, Dir: dir, Hidden: []string{dir + "/agent.toml"}})
	}
	assert.Equal(t, "shared true false\n", run("tool/bin/main.js"))
	assert.Equal(t, "shared true false\n", run("node", "tool/bin/main.js"))
	assert.Equal(t, "shared false false\n", run("node", "beside.js"), "the service's own folder is no package")
}

func TestNpxInstallsIntoThePrivateHome(t *testing.T) {
	dir := t.TempDir()
	put(t, dir+"/package/package.json", `{"name":"tool","version":"1.0.0","bin":"main.js"}`)
	put(t, dir+"/package/main.js", "#!/usr/bin/env node\nconsole.log('installed')")
	require.NoError(t, os.Chmod(dir+"/package/main.js", 0o644))
	require.NoError(t, exec.Command("tar", "-C", dir, "-czf", dir+"/tool.tgz", "package").Run())
	assert.Equal(t, "installed\n", output(t, Command{Program: "npx", Args: []string{"--offline", "-y", "--package=./tool.tgz", "tool"}, Dir: dir}))
}

func TestPythonRunsFromPathAndFromAVirtualEnvironment(t *testing.T) {
	dir := t.TempDir()
	made, err := exec.Command("python3", "-m", "venv", "--without-pip", dir+"/venv").CombinedOutput()
	require.NoError(t, err, "this test needs Python 3\n%s", made)
	put(t, dir+"/tool/requirements.txt", "")
	put(t, dir+"/tool/rates.py", "vat = 19")
	put(t, dir+"/tool/main.py", "import asyncio, rates, sys\nasyncio.run(asyncio.sleep(0))\nprint(rates.vat, sys.prefix != sys.base_prefix)")
	assert.Equal(t, "19 False\n", output(t, Command{Program: "python3", Args: []string{"tool/main.py"}, Dir: dir}))
	assert.Equal(t, "19 True\n", output(t, Command{Program: "venv/bin/python", Args: []string{"tool/main.py"}, Dir: dir}))
}
