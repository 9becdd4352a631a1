package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"poing/internal/lazy"
	"poing/webhook"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v62/github"
)

// AppConfig is a GitHub App's credentials and addresses.
type AppConfig struct {
	ID         int64
	PrivateKey []byte // PEM
	// APIURL and GraphQLURL are github.com's if empty.
	APIURL, GraphQLURL string
}

// App is a GitHub App. It is safe for concurrent use.
type App struct {
	host host
	rest *gh.Client
	info lazy.Value[AppInfo]
	self lazy.Value[Identity]

	mu     sync.Mutex
	limits map[int64]*limits
	tokens map[grant]*installationToken
}

// NewApp checks the key and the addresses; it makes no call.
func NewApp(config AppConfig) (*App, error) {
	h, err := newHost(config.APIURL, config.GraphQLURL)
	if err != nil {
		return nil, err
	}
	signer, err := ghinstallation.NewAppsTransport(network(), config.ID, config.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("reading the App's private key, which must be the .pem file from its settings page: %w", err)
	}
	return &App{
		host:   h,
		rest:   h.restClient(h.httpClient(signer, fixedToken(""), newLimits(0))),
		limits: map[int64]*limits{},
		tokens: map[grant]*installationToken{},
	}, nil
}

// AppInfo is how an App is registered.
type AppInfo struct {
	ID          int64
	Slug, Name  string
	Owner       string
	URL         string // its page; installing starts at URL/installations/new
	Permissions map[string]string
	Events      []string
}

// Info returns the App's registration, as it was when first asked for.
func (a *App) Info(ctx context.Context) (AppInfo, error) {
	return a.info.Get(func() (AppInfo, error) {
		app, _, err := a.rest.Apps.Get(ctx, "")
		if err = wrap("reading the App's registration", err); Refused(err) {
			return AppInfo{}, fmt.Errorf("%w; check the App's id, its private key and this machine's clock", err)
		} else if err != nil {
			return AppInfo{}, err
		}
		return AppInfo{
			ID: app.GetID(), Slug: app.GetSlug(), Name: app.GetName(), Owner: app.GetOwner().GetLogin(), URL: app.GetHTMLURL(),
			Permissions: recast[map[string]string](app.Permissions), Events: app.Events,
		}, nil
	})
}

// Missing lists the permissions and events that Poing needs and the App lacks.
func (i AppInfo) Missing() []string {
	var missing []string
	for name, level := range Permissions {
		if have := i.Permissions[name]; have == "" || have == "read" && level == "write" {
			missing = append(missing, fmt.Sprintf("permission %s: %s", name, level))
		}
	}
	for _, event := range webhook.Events {
		if event.For == "" && !slices.Contains(i.Events, event.Name) {
			missing = append(missing, "event "+event.Name)
		}
	}
	slices.Sort(missing)
	return missing
}

// SwitchOn lists the events that the App lacks and only some settings need, each with its purpose.
func (i AppInfo) SwitchOn() []string {
	var lacking []string
	for _, event := range webhook.Events {
		// GitHub subscribes an App that may write checks by itself.
		implied := event.Name == "check_suite" && i.Permissions["checks"] == "write"
		if event.For != "" && !implied && !slices.Contains(i.Events, event.Name) {
			lacking = append(lacking, fmt.Sprintf("%s (for %s)", event.Name, event.For))
		}
	}
	return lacking
}

// recast converts between the library's struct of permissions and a map of them.
func recast[T any](permissions any) (out T) {
	data, _ := json.Marshal(permissions) // strings only
	_ = json.Unmarshal(data, &out)
	return out
}

// NewCredentials is what GitHub hands over for an App made from a manifest.
type NewCredentials struct {
	ID               int64
	Slug, Owner, URL string
	PrivateKey       []byte
	WebhookSecret    string
}

// ConvertManifest trades the code that ends the manifest flow for the new App's credentials.
func ConvertManifest(ctx context.Context, apiURL, code string) (NewCredentials, error) {
	h, err := newHost(apiURL, "")
	if err != nil {
		return NewCredentials{}, err
	}
	app, _, err := h.restClient(h.httpClient(network(), fixedToken(""), newLimits(0))).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err = wrap("fetching the new App's credentials", err); hasStatus(err, http.StatusNotFound) {
		return NewCredentials{}, fmt.Errorf("%w; the code works once and for an hour, so start the set-up again", err)
	} else if err != nil {
		return NewCredentials{}, err
	}
	return NewCredentials{
		ID: app.GetID(), Slug: app.GetSlug(), Owner: app.GetOwner().GetLogin(), URL: app.GetHTMLURL(),
		PrivateKey: []byte(app.GetPEM()), WebhookSecret: app.GetWebhookSecret(),
	}, nil
}
