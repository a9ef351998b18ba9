// Package console serves the browser console. It is static files: the REST API is its only back end.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

var (
	//go:embed assets
	files embed.FS
	//go:embed page.html
	pageSource string
)

// pages are the addresses that assets/main.js knows. Each gets the same document.
var pages = []string{
	"/", "/chat", "/chat/:id", "/inbox", "/requests/:id", "/tasks", "/tasks/:id",
	"/skills", "/skills/:name", "/schedules", "/schedules/:id", "/admin", "/admin/:section",
}

// noMarkup adds to the service's content policy: the browser itself refuses to turn any text into markup.
const noMarkup = "require-trusted-types-for 'script'; trusted-types 'none'"

// types are spelled out, because some systems' own tables call a script plain text.
var types = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".svg": "image/svg+xml", ".woff2": "font/woff2",
}

// Mount adds the console's pages and files to router.
func Mount(router *echo.Echo) {
	assets, version := load()
	// The address changes with the files, so a browser can keep them for good.
	base, compress := "/console/"+version+"/", middleware.Gzip()
	byKind := map[string][]string{}
	for _, asset := range assets {
		kind := path.Ext(asset.name)
		byKind[kind] = append(byKind[kind], asset.name)
		router.GET(base+asset.name, func(c echo.Context) error {
			c.Response().Header().Set(echo.HeaderCacheControl, "private, max-age=31536000, immutable")
			return c.Blob(http.StatusOK, types[kind], asset.data)
		}, compress)
	}

	var document bytes.Buffer
	must(template.Must(template.New("page").Parse(pageSource)).Execute(&document, map[string]any{
		"Base": base, "Scripts": byKind[".js"], "Styles": byKind[".css"],
	}))
	for _, page := range pages {
		router.GET(page, func(c echo.Context) error {
			c.Response().Header().Add(echo.HeaderContentSecurityPolicy, noMarkup)
			return c.HTMLBlob(http.StatusOK, document.Bytes())
		})
	}
}

type asset struct {
	name string
	data []byte
}

func load() (assets []asset, version string) {
	digest := sha256.New()
	must(fs.WalkDir(files, "assets", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || types[path.Ext(name)] == "" {
			return err
		}
		data, err := files.ReadFile(name)
		assets = append(assets, asset{name[len("assets/"):], data})
		digest.Write(append([]byte(name), data...))
		return err
	}))
	return assets, fmt.Sprintf("%.6x", digest.Sum(nil))
}

// must is for what only a faulty build can make fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
