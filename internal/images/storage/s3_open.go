package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	amazonEndpoint = "https://s3.amazonaws.com"
	s3URLFormat    = "s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME]"
)

// openS3Backend connects to storageURL, which has s3URLFormat. Its errors never contain storageURL,
// because that may include the secret.
func openS3Backend(ctx context.Context, storageURL, directoryName, spoolDirectory string) (*s3Backend, error) {
	parsedURL, err := parseS3URL(storageURL)
	if err != nil {
		return nil, err
	}
	query := parsedURL.Query()
	rawEndpoint := cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL"), amazonEndpoint)
	endpoint, err := url.Parse(rawEndpoint)
	if err != nil || !isValidEndpoint(endpoint) {
		return nil, errors.New("endpoint must have the form https://HOST[:PORT]")
	}
	isHTTPS := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(isHTTPS)
	if err != nil {
		return nil, fmt.Errorf("create the S3 transport: %w", err)
	}
	// A client waits for each upload, so these timeouts are seconds instead of the library's minutes.
	transport.DialContext = (&net.Dialer{Timeout: 5 * time.Second}).DialContext
	transport.ResponseHeaderTimeout = 10 * time.Second
	transport.MaxIdleConnsPerHost = 64
	options := &minio.Options{
		Creds:      selectCredentials(parsedURL.User, rawEndpoint == amazonEndpoint),
		Secure:     isHTTPS,
		Region:     cmp.Or(query.Get("region"), os.Getenv("AWS_REGION")),
		Transport:  transport,
		MaxRetries: 2,
	}
	backend := &s3Backend{
		bucketName:     parsedURL.Host,
		prefix:         path.Join(strings.Trim(parsedURL.Path, "/"), directoryName) + "/",
		spoolDirectory: spoolDirectory,
	}
	return backend, backend.connectClient(ctx, endpoint.Host, options)
}

func parseS3URL(storageURL string) (*url.URL, error) {
	parsedURL, err := url.Parse(storageURL)
	if err != nil || parsedURL.Host == "" || parsedURL.Port() != "" || strings.Contains(parsedURL.Path, "@") {
		return nil, fmt.Errorf("expected %s, with any / in the secret as %%2F", s3URLFormat)
	}
	for name := range parsedURL.Query() {
		if name != "endpoint" && name != "region" {
			return nil, fmt.Errorf("unknown parameter %q: an s3:// URL takes endpoint and region", name)
		}
	}
	return parsedURL, nil
}

func isValidEndpoint(endpoint *url.URL) bool {
	isHTTP := endpoint.Scheme == "http" || endpoint.Scheme == "https"
	return isHTTP && endpoint.Host != "" && strings.Trim(endpoint.Path, "/") == ""
}

// connectClient creates the client and tests it with a listing under the prefix. It needs no permission on the
// whole bucket, which credentials limited to a prefix lack.
func (b *s3Backend) connectClient(ctx context.Context, host string, options *minio.Options) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client, err := minio.New(host, options)
	if err != nil {
		return err
	}
	b.client = client
	_, err = b.findFirstKey(ctx, stampDirectory+"/")
	response := minio.ToErrorResponse(err)
	switch {
	case err == nil:
		return nil
	case response.Code == minio.NoSuchBucket:
		return fmt.Errorf("%s has no bucket %q; create it first", host, b.bucketName)
	case options.Region == "" && response.Region != "":
		// The library assumes us-east-1 when GetBucketLocation is denied. The error names the bucket's region.
		options.Region = response.Region
		return b.connectClient(ctx, host, options)
	}
	return fmt.Errorf("cannot list %s; check the endpoint, the region, "+
		"and that the credentials may list this prefix: %w", b, err)
}

// selectCredentials prefers the keys in user, then the AWS environment variables, then the AWS credentials file.
// The IAM role of the machine is the last fallback only if isAmazon, because no other provider accepts it.
func selectCredentials(user *url.Userinfo, isAmazon bool) *credentials.Credentials {
	if user != nil {
		secret, _ := user.Password()
		return credentials.NewStaticV4(user.Username(), secret, "")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if isAmazon {
		providers = append(providers, &credentials.IAM{})
	}
	return credentials.NewChainCredentials(providers)
}
