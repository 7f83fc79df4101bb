package configs

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// The ways to address a bucket.
const (
	PathStyle    = "path"    // https://endpoint/bucket/key
	VirtualStyle = "virtual" // https://bucket.endpoint/key
)

// S3 says how to reach the store behind s3:// inputs and outputs. What it leaves
// open, and the keys, come from the AWS_* variables and the AWS profile.
type S3 struct {
	// Endpoint is the store's address, such as "http://minio:9000". The default is Amazon's.
	Endpoint string `mapstructure:"endpoint"`
	// Region is the bucket's region. The default is to ask the store.
	Region string `mapstructure:"region"`
	// Addressing is "path" or "virtual". The default is virtual for Amazon S3,
	// Aliyun OSS and Tencent COS, and path for the rest.
	Addressing string `mapstructure:"addressing"`
	// Anonymous sends requests without keys, as for a public bucket.
	Anonymous bool `mapstructure:"anonymous"`
	// InstanceRole allows asking EC2's metadata service for keys, if there are no others.
	InstanceRole bool `mapstructure:"instance_role"`
}

// AddS3Flags defines the flags that say how to reach an object store.
func AddS3Flags(flags *pflag.FlagSet) {
	flags.String("s3-endpoint", "", "the object store's `URL` (default: AWS_ENDPOINT_URL, or Amazon S3)")
	flags.String("s3-region", "", "the bucket's `region` (default: AWS_REGION, or ask the store)")
	flags.String("s3-addressing", "", "the `style` of the bucket's URL: path or virtual (default: by endpoint)")
	flags.Bool("s3-anonymous", false, "use no keys, as for a public bucket")
	flags.Bool("s3-instance-role", false, "ask EC2's metadata service for keys, if there are no others")
	fills(flags, "s3.", "s3-endpoint", "s3-region", "s3-addressing", "s3-anonymous", "s3-instance-role")
}

// URL returns the endpoint. One that names no scheme is https.
func (s S3) URL() (*url.URL, error) {
	text := s.Endpoint
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.Path+u.RawQuery != "" {
		// The text is not shown, in case it holds a key.
		return nil, Invalid(errors.New("the S3 endpoint must be a scheme, a host and perhaps a port, such as http://minio:9000, without keys or a bucket"))
	}
	return u, nil
}

func (s S3) validate() (err error) {
	if s.Endpoint != "" {
		_, err = s.URL()
	}
	if !slices.Contains([]string{"", PathStyle, VirtualStyle}, s.Addressing) {
		err = errors.Join(err, fmt.Errorf("S3 addressing is %q, but must be %s or %s", s.Addressing, PathStyle, VirtualStyle))
	}
	return err
}
