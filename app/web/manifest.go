package web

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"poing/app/github"
	"poing/webhook"
)

// appForm is what the operator says about the App.
type appForm struct {
	Name, Organization, Address string
	Problem                     string
}

// maxAppName is GitHub's limit.
const maxAppName = 34

func readAppForm(r *http.Request) appForm {
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	f := appForm{Name: field("name"), Organization: strings.TrimPrefix(field("organization"), "@"), Address: field("address")}
	if f.Address != "" && !strings.Contains(f.Address, "://") {
		f.Address = "https://" + f.Address
	}
	err := CheckPublicAddress(f.Address)
	isLogin, _ := regexp.MatchString(`^[\w-]{0,39}$`, f.Organization)
	switch {
	case f.Name == "" || utf8.RuneCountInString(f.Name) > maxAppName:
		f.Problem = "Give the App a name of at most 34 characters."
	case !isLogin:
		f.Problem = "Write the organisation as it stands in its address on GitHub, such as acme-labs."
	case err != nil:
		f.Problem = "The public address " + err.Error() + "."
	default:
		f.Address = strings.TrimSuffix(strings.TrimRight(f.Address, "/"), "/webhook")
	}
	return f
}

type manifest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Hook        struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL string            `json:"redirect_url"`
	Public      bool              `json:"public"`
	Permissions map[string]string `json:"default_permissions"`
	Events      []string          `json:"default_events"`
}

func (f appForm) manifest(redirectURL string) manifest {
	m := manifest{
		Name: f.Name, Description: "Turns review comments, issues and failing checks into tested commits.",
		URL: f.Address, RedirectURL: redirectURL, Permissions: github.Permissions, Events: webhook.EventNames(),
	}
	m.Hook.URL, m.Hook.Active = f.Address+"/webhook", true
	return m
}

type permission struct{ Name, Level, Reason string }

var reasons = map[string]string{
	"actions":       "Read the logs of failing jobs",
	"statuses":      "Read failing commit statuses",
	"checks":        "Read failing checks, and show the run as a check",
	"contents":      "Fetch the code, push the fix and resolve threads",
	"issues":        "Read issues and commands, react and comment",
	"metadata":      "See whether the sender has write access",
	"pull_requests": "Read reviews, reply in threads and open pull requests",
}

func permissions() []permission {
	var list []permission
	for _, name := range slices.Sorted(maps.Keys(github.Permissions)) {
		list = append(list, permission{strings.ReplaceAll(name, "_", " "), github.Permissions[name], reasons[name]})
	}
	return list
}
