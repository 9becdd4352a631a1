package anthropic

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/bedrock"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/aws/aws-sdk-go-v2/aws"

	"poing/providers"
)

// IsClaude reports whether a cloud's name for a model is Claude's.
func IsClaude(model string) bool { return strings.Contains(model, "claude") }

// OnBedrock returns Claude on Amazon Bedrock. The SDK finds the model's path and
// decodes the stream; the endpoint authorizes the request, in place of the SDK's token.
func OnBedrock(endpoint providers.Endpoint) Service {
	// The SDK does that only at an address with no path, so the real one is put in afterwards.
	readdress := func(req *http.Request, next option.MiddlewareNext) (resp *http.Response, err error) {
		if req.URL, err = url.Parse(endpoint.URL + req.URL.EscapedPath()); err != nil {
			return nil, err
		}
		req.Host = req.URL.Host
		return next(req)
	}
	return newService(endpoint, bedrock.WithConfig(aws.Config{BearerAuthTokenProvider: bedrock.NewStaticBearerTokenProvider("")}),
		option.WithBaseURL("http://bedrock.invalid"), option.WithMiddleware(readdress))
}

// OnVertex returns Claude on Vertex AI, where parent is projects/P/locations/L.
// The SDK's own package for this would bring Google's API client into the program.
func OnVertex(endpoint providers.Endpoint, parent string) Service {
	return newService(endpoint, option.WithBaseURL(endpoint.URL), option.WithMiddleware(func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		var fields map[string]json.RawMessage
		var model string
		if err := json.NewDecoder(req.Body).Decode(&fields); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(fields["model"], &model); err != nil {
			return nil, err
		}
		delete(fields, "model")
		fields["anthropic_version"] = json.RawMessage(`"vertex-2023-10-16"`)
		body, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		req.URL.Path = strings.TrimSuffix(req.URL.Path, "messages") + parent + "/publishers/anthropic/models/" + model + ":streamRawPredict"
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return next(req)
	}))
}
