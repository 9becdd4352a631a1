package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"poing/providers"
)

const googleAdvice = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS, for an account that may use Vertex AI"

// Vertex is a project's place in Vertex AI.
type Vertex struct {
	Project, Location string
	credentials       *auth.Credentials
	quotaProject      string
}

// LoadVertex finds Google's application default credentials, and the project and location.
func LoadVertex(ctx context.Context, env func(string) string) (Vertex, error) {
	found, err := credentials.DetectDefault(&credentials.DetectOptions{
		Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}, CredentialsFile: env("GOOGLE_APPLICATION_CREDENTIALS"),
	})
	if err != nil {
		return Vertex{}, fmt.Errorf("%w; %s", err, googleAdvice)
	}
	v := Vertex{Project: env("GOOGLE_CLOUD_PROJECT"), Location: cmp.Or(env("GOOGLE_CLOUD_LOCATION"), "global"), credentials: found}
	if v.quotaProject, err = found.QuotaProjectID(ctx); err == nil && v.Project == "" {
		v.Project, err = found.ProjectID(ctx)
	}
	if v.Project = cmp.Or(v.Project, v.quotaProject); err != nil {
		return v, fmt.Errorf("finding the project: %w", err)
	} else if v.Project == "" {
		return v, errors.New("the credentials name no project; set GOOGLE_CLOUD_PROJECT")
	}
	return v, nil
}

// Parent is the start of each model's path.
func (v Vertex) Parent() string { return "projects/" + v.Project + "/locations/" + v.Location }

// Endpoint returns e with the credentials, at the location's address unless e has one.
func (v Vertex) Endpoint(e providers.Endpoint) providers.Endpoint {
	host := v.Location + "-aiplatform.googleapis.com"
	switch v.Location {
	case "global":
		host = "aiplatform.googleapis.com"
	case "us", "eu":
		host = "aiplatform." + v.Location + ".rep.googleapis.com"
	}
	e.URL, e.KeyAdvice = cmp.Or(e.URL, "https://"+host), googleAdvice
	e.Authorize = func(req *http.Request) error {
		token, err := v.credentials.Token(req.Context())
		if _, offline := errors.AsType[*net.OpError](err); offline {
			return e.ConnectionFailure("", err)
		} else if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Temporary() {
			return e.Errorf(providers.ErrBusy, "%v", err)
		} else if err != nil {
			return e.Errorf(providers.ErrKey, "%v", err)
		}
		req.Header.Set("Authorization", "Bearer "+token.Value)
		if v.quotaProject != "" {
			req.Header.Set("X-Goog-User-Project", v.quotaProject)
		}
		return nil
	}
	return e
}
