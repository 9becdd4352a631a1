// Package github makes Poing's calls to GitHub, as an App or with a token. It
// keeps to the rate limits, renews tokens, pages every list, and repeats a
// failed call only where that cannot do a thing twice.
package github

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	gh "github.com/google/go-github/v62/github"
)

// DefaultAPIURL is github.com's.
const DefaultAPIURL = "https://api.github.com"

// Permissions are what the App asks for, and all that its tokens are given.
var Permissions = map[string]string{
	"metadata":      "read",
	"contents":      "write",
	"issues":        "write",
	"pull_requests": "write",
	"checks":        "write",
	"actions":       "read",
	"statuses":      "read",
}

// host is one GitHub's addresses.
type host struct{ rest, graphQL *url.URL }

// newHost takes the addresses as given. Without one for GraphQL, it is the one
// that goes with the REST address, on github.com and on Enterprise Server.
func newHost(apiURL, graphQLURL string) (host, error) {
	apiURL = strings.TrimRight(cmp.Or(apiURL, DefaultAPIURL), "/")
	rest, err := parseAddress(apiURL + "/")
	if err != nil {
		return host{}, err
	}
	graphQL, err := parseAddress(cmp.Or(graphQLURL, strings.TrimSuffix(apiURL, "/v3")+"/graphql"))
	return host{rest, graphQL}, err
}

// noreplyDomain is where the host's users have their addresses for commits.
func (h host) noreplyDomain() string {
	name := h.rest.Hostname()
	switch {
	case strings.HasSuffix(h.rest.Path, "/api/v3/"):
	case strings.HasSuffix(name, ".ghe.com"):
		name = strings.TrimPrefix(name, "api.")
	default:
		name = "github.com"
	}
	return "users.noreply." + name
}

func parseAddress(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("%q is not an address of GitHub's API: write it like https://github.example.com/api/v3", address)
	}
	return u, nil
}

// network is shared, with room for the calls that a run makes at once.
var network = sync.OnceValue(func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = 16
	return t
})

func (h host) httpClient(base http.RoundTripper, c credentials, l *limits) *http.Client {
	return &http.Client{Transport: &transport{base: base, credentials: c, limits: l, rest: h.rest, graphQL: h.graphQL}}
}

func (h host) restClient(client *http.Client) *gh.Client {
	rest := gh.NewClient(client)
	rest.BaseURL = h.rest
	return rest
}

// all gathers every page of a list.
func all[T any](list func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var items []T
	for options := (gh.ListOptions{PerPage: 100}); ; {
		page, resp, err := list(options)
		if err != nil {
			return nil, err
		}
		items = append(items, page...)
		if resp.NextPage == 0 {
			return items, nil
		}
		options.Page = resp.NextPage
	}
}
