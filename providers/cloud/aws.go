// Package cloud authorizes requests with a cloud's own credentials.
package cloud

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"poing/providers"
)

// AWS is a region, and the credentials of AWS's usual chain.
type AWS struct {
	Region      string
	credentials aws.CredentialsProvider
}

// LoadAWS reads AWS's variables and files. Credentials are fetched when they are first used.
func LoadAWS(ctx context.Context, region string) (AWS, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return AWS{}, fmt.Errorf("reading AWS's settings: %w", err)
	}
	return AWS{settings.Region, settings.Credentials}, nil
}

// Endpoint returns e for one of AWS's services, at url unless e has an address.
// Requests carry e's key if it has one, and are signed otherwise.
func (a AWS) Endpoint(e providers.Endpoint, service, url string) providers.Endpoint {
	e.URL = cmp.Or(e.URL, url)
	if e.Key != "" {
		e.Authorize = func(req *http.Request) error {
			req.Header.Set("Authorization", "Bearer "+e.Key)
			return nil
		}
		return e
	}
	e.KeyAdvice = "set " + e.KeyName + ", or give Poing AWS credentials that may invoke the model"
	e.Authorize = func(req *http.Request) error {
		credentials, err := a.credentials.Retrieve(req.Context())
		if err != nil {
			return e.Errorf(providers.ErrKey, "%v", err)
		}
		var body []byte
		if req.Body != nil {
			if body, err = io.ReadAll(req.Body); err != nil {
				return err
			}
			req.Body = io.NopCloser(bytes.NewReader(body))
		}
		sum := sha256.Sum256(body)
		return v4.NewSigner().SignHTTP(req.Context(), credentials, req, hex.EncodeToString(sum[:]), service, a.Region, time.Now())
	}
	return e
}
