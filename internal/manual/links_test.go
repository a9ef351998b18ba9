// Package manual holds the tests of the README and the pages in docs.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const readme = "../../README.md"

var (
	fenced      = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^():#\s]*)(?:#([^()\s]+))?\)`) // With no colon, so not to another site.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func prose(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return fenced.ReplaceAllString(string(text), "")
}

func anchors(page string) []string {
	var all []string
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return all
}

func pages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(pages(t), readme) {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			_, err := os.Stat(target)
			require.NoError(t, err, page)
			if anchor != "" {
				assert.Contains(t, anchors(prose(t, target)), anchor, "%s links to %s", page, target)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	text := prose(t, readme)
	for _, page := range pages(t) {
		assert.Contains(t, text, "(docs/"+filepath.Base(page)+")")
	}
}
