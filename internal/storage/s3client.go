package storage

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/doris-etl/doris-etl/configs"
)

// Limits on the use of the network.
const (
	// MaxRequests is the most reads from an object store at one time.
	MaxRequests = 64

	maxTries     = 6 // of one request, with waits of up to a second between them
	stallTimeout = 30 * time.Second
)

func connect(settings configs.S3) (*minio.Core, error) {
	profile, err := readProfile()
	if err != nil {
		return nil, err
	}
	settings = completed(settings, profile)
	endpoint, err := settings.URL()
	if err != nil {
		return nil, err
	}
	options := &minio.Options{
		Secure: endpoint.Scheme == "https", Region: settings.Region, MaxRetries: maxTries,
		BucketLookup: addressing(settings.Addressing, endpoint),
	}
	if options.Transport, err = newTransport(options.Secure); err != nil {
		return nil, err
	}
	if !settings.Anonymous {
		if options.Creds, err = findKeys(profile, settings.InstanceRole); err != nil {
			return nil, err
		}
	}
	return minio.NewCore(endpoint.Host, options)
}

// completed fills in what the job leaves open as AWS's own tools would.
func completed(s configs.S3, p profile) configs.S3 {
	s.Region = cmp.Or(s.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), p.settings["region"])
	s.Addressing = cmp.Or(s.Addressing, p.settings["addressing_style"])
	amazon := "s3.amazonaws.com" // the library goes on to the bucket's region
	if strings.HasPrefix(s.Region, "cn-") {
		amazon = "s3." + s.Region + ".amazonaws.com.cn"
	}
	s.Endpoint = cmp.Or(s.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), p.settings["endpoint_url"], amazon)
	return s
}

func addressing(style string, endpoint *url.URL) minio.BucketLookupType {
	host := endpoint.Hostname()
	switch isCOS := strings.HasSuffix(host, ".myqcloud.com") || strings.HasSuffix(host, ".tencentcos.cn"); {
	case style == configs.PathStyle:
		return minio.BucketLookupPath
	case style == configs.VirtualStyle, isCOS:
		return minio.BucketLookupDNS
	}
	return minio.BucketLookupAuto // which knows AWS and OSS
}

func newTransport(secure bool) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = MaxRequests
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn}, nil
	}
	if bundle := os.Getenv("AWS_CA_BUNDLE"); bundle != "" && secure {
		certificates, err := os.ReadFile(bundle)
		if err != nil {
			return nil, fmt.Errorf("AWS_CA_BUNDLE: %w", err)
		}
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("AWS_CA_BUNDLE: %s holds no certificate", bundle)
		}
	}
	return transport, nil
}

// watchedConn fails once no byte has moved for a while. A limit on the whole
// request would instead fail large transfers over slow links.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // if it fails, so does the read
	return c.Conn.Read(b)
}

func (c watchedConn) Write(b []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(b)
}

// explain adds the cause or the remedy to what the store said.
func explain(err error) error {
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !ok:
		if request, ok := errors.AsType[*url.Error](err); ok {
			return fmt.Errorf("cannot reach the store: %w", request.Err)
		}
		return err
	case reply.StatusCode == http.StatusMovedPermanently || reply.Code == minio.AuthorizationHeaderMalformed:
		return fmt.Errorf("the bucket is in another region; set --s3-region %s (%w)", cmp.Or(reply.Region, "REGION"), err)
	case reply.StatusCode == http.StatusForbidden:
		return fmt.Errorf("%w (%s: %w)", fs.ErrPermission, reply.Code, err)
	case reply.Code == minio.NoSuchBucket:
		return errNoBucket
	}
	return fmt.Errorf("the store answered %d %s: %w", reply.StatusCode, reply.Code, err)
}

var errNoBucket = errors.New("there is no such bucket")
