// Package console serves the browser console. It is static files: the REST API is its only back end.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"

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

// served is all that a browser fetches. The types are spelled out, because some systems' own tables call a script plain text.
var served = []struct {
	name, contentType string
	read              func(fs.FS, string) ([]byte, error)
}{
	{"main.js", "text/javascript; charset=utf-8", bundle},
	{"styles/all.css", "text/css; charset=utf-8", func(sources fs.FS, _ string) ([]byte, error) { return concatenate(sources, "styles/*.css") }},
	{"mark.svg", "image/svg+xml", fs.ReadFile},
	{"lib/inter.woff2", "font/woff2", fs.ReadFile},
	{"lib/LICENSES.txt", "text/plain; charset=utf-8", fs.ReadFile},
}

// site is the console as it is served.
type site struct {
	// version is part of each file's address, so a browser can keep the file for good.
	version  string
	document []byte
	files    map[string][]byte
}

var built = sync.OnceValue(func() site {
	sources, digest := must(fs.Sub(files, "assets")), sha256.New()
	s := site{files: map[string][]byte{}}
	for _, file := range served {
		s.files[file.name] = must(file.read(sources, file.name))
		digest.Write(s.files[file.name])
	}
	s.version = fmt.Sprintf("%.6x", digest.Sum(nil))
	s.document = []byte(strings.ReplaceAll(pageSource, "{version}", s.version))
	return s
})

// Mount adds the console's pages and files to router.
func Mount(router *echo.Echo) {
	// Neither the service's start nor its first visitor waits for this.
	go built()
	compress := middleware.GzipWithConfig(middleware.GzipConfig{Skipper: func(c echo.Context) bool { return path.Ext(c.Path()) == ".woff2" }})
	for _, file := range served {
		router.GET("/console/:version/"+file.name, func(c echo.Context) error {
			if c.Param("version") != built().version {
				return echo.ErrNotFound
			}
			c.Response().Header().Set(echo.HeaderCacheControl, "private, max-age=31536000, immutable")
			return c.Blob(http.StatusOK, file.contentType, built().files[file.name])
		}, compress)
	}
	for _, page := range pages {
		router.GET(page, func(c echo.Context) error {
			c.Response().Header().Add(echo.HeaderContentSecurityPolicy, noMarkup)
			return c.HTMLBlob(http.StatusOK, built().document)
		})
	}
}

// must is for what only a faulty build can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
