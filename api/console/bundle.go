package console

import (
	"fmt"
	"io/fs"
	"path"

	esbuild "github.com/evanw/esbuild/pkg/api"
)

// bundle joins a module with all that it imports. A browser pays for each file, even from its cache.
func bundle(sources fs.FS, entry string) ([]byte, error) {
	embedded := esbuild.Plugin{Name: "embedded", Setup: func(build esbuild.PluginBuild) {
		build.OnResolve(esbuild.OnResolveOptions{Filter: "."}, func(wanted esbuild.OnResolveArgs) (esbuild.OnResolveResult, error) {
			return esbuild.OnResolveResult{Path: path.Join(path.Dir(wanted.Importer), wanted.Path), Namespace: "assets"}, nil
		})
		build.OnLoad(esbuild.OnLoadOptions{Filter: "."}, func(wanted esbuild.OnLoadArgs) (esbuild.OnLoadResult, error) {
			source, err := fs.ReadFile(sources, wanted.Path)
			return esbuild.OnLoadResult{Contents: new(string(source))}, err
		})
	}}
	built := esbuild.Build(esbuild.BuildOptions{
		EntryPoints: []string{entry}, Plugins: []esbuild.Plugin{embedded},
		Bundle: true, Format: esbuild.FormatESModule, Charset: esbuild.CharsetUTF8, MinifyWhitespace: true,
	})
	if len(built.Errors) > 0 {
		return nil, fmt.Errorf("bundle %s: %s", entry, esbuild.FormatMessages(built.Errors, esbuild.FormatMessagesOptions{})[0])
	}
	return built.OutputFiles[0].Contents, nil
}

// concatenate joins the files that match a pattern, in the order of their names.
func concatenate(sources fs.FS, pattern string) (joined []byte, _ error) {
	names, err := fs.Glob(sources, pattern)
	for _, name := range names {
		data, err := fs.ReadFile(sources, name)
		if err != nil {
			return nil, err
		}
		joined = append(joined, data...)
	}
	return joined, err
}
