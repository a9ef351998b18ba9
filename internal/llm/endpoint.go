package llm

import (
	"maps"
	"net/url"
	"regexp"
	"strings"

	"countersign/internal/config"
)

const (
	chatSuffix      = "/chat/completions"
	responsesSuffix = "/responses"
)

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)

// endpointOf returns the URL that requests are posted to. It keeps base_url's query, which go-openai's own joining breaks.
func endpointOf(p config.Provider) *url.URL {
	endpoint, custom := parseChecked(p.BaseURL), parseChecked(p.ChatPath)
	query := endpoint.Query()
	maps.Copy(query, custom.Query())
	base := strings.TrimRight(endpoint.Path, "/")
	whole := strings.HasSuffix(base, chatSuffix) || strings.HasSuffix(base, responsesSuffix)
	base = strings.TrimSuffix(strings.TrimSuffix(base, chatSuffix), responsesSuffix)

	var path string
	switch {
	case custom.Path != "":
		path = "/" + strings.TrimPrefix(custom.Path, "/")
		if strings.HasPrefix(path, "/v1/") {
			base = strings.TrimSuffix(base, "/v1")
		}
		path = base + path
	case whole:
		path = base + chatSuffix
	case p.AzureAPIVersion != "":
		path = strings.TrimSuffix(base, "/openai") + "/openai"
		if p.API == config.APIChat {
			path += "/deployments/" + p.Model
		}
		path += chatSuffix
	case versionSegment.MatchString(base):
		path = base + chatSuffix
	default:
		path = base + "/v1" + chatSuffix
	}
	if root, isChat := strings.CutSuffix(path, chatSuffix); isChat && p.API == config.APIResponses {
		path = root + responsesSuffix
	}
	if p.AzureAPIVersion != "" {
		query.Set("api-version", p.AzureAPIVersion)
	}
	endpoint.Path, endpoint.RawQuery = path, query.Encode()
	return endpoint
}

// parseChecked reads a URL that package config has checked. Any other becomes one that no request can be sent to.
func parseChecked(text string) *url.URL {
	parsed, err := url.Parse(text)
	if err != nil {
		return &url.URL{}
	}
	return parsed
}
