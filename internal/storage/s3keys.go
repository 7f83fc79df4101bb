package storage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// roleTimeout is how long a machine that has no role takes to find that out.
const roleTimeout = 5 * time.Second

var errNoKeys = errors.New("no S3 keys were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, " +
	"or pass --s3-instance-role on EC2, or --s3-anonymous for a public bucket")

// profile is a section of AWS's shared files.
type profile struct {
	name     string
	settings map[string]string
}

func readProfile() (profile, error) {
	chosen := os.Getenv("AWS_PROFILE")
	p := profile{cmp.Or(chosen, "default"), map[string]string{}}
	for _, shared := range [][2]string{{"AWS_CONFIG_FILE", "config"}, {"AWS_SHARED_CREDENTIALS_FILE", "credentials"}} {
		path := os.Getenv(shared[0])
		if home, err := os.UserHomeDir(); path == "" && err == nil {
			path = filepath.Join(home, ".aws", shared[1])
		}
		file, err := ini.LooseLoad(path)
		if err != nil { // which would quote the line, and that may hold a secret
			return p, fmt.Errorf("%s cannot be read as an AWS %s file", path, shared[1])
		}
		maps.Copy(p.settings, file.Section(p.name).KeysHash())
		maps.Copy(p.settings, file.Section("profile "+p.name).KeysHash())
	}
	if len(p.settings) == 0 && p.name != "default" {
		return p, fmt.Errorf("AWS_PROFILE is %q, but AWS's config and credentials files have no such profile", chosen)
	}
	return p, nil
}

// findKeys takes the first source of keys that is set up. If that one fails it
// does not try the next, which would run the job as somebody else.
func findKeys(p profile, instanceRole bool) (*credentials.Credentials, error) {
	provider, what, err := chooseProvider(p, instanceRole)
	if err != nil {
		return nil, err
	}
	keys := credentials.New(provider) // renews them as they expire
	value, err := keys.GetWithContext(nil)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", what, err)
	case value.AccessKeyID == "" || value.SecretAccessKey == "":
		return nil, fmt.Errorf("%s: the access key or its secret is missing", what)
	}
	return keys, nil
}

func chooseProvider(p profile, instanceRole bool) (provider credentials.Provider, what string, err error) {
	// Roles are handed out by the machine itself, which a proxy cannot reach. Each run has
	// its own client, whose idle connections nobody would close.
	direct := &http.Client{Timeout: roleTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	switch has := p.settings; {
	case anySet("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
		return new(credentials.EnvAWS), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", nil
	case has["role_arn"] != "":
		return nil, "", fmt.Errorf("the AWS profile %q assumes a role, which is not supported; get its keys with: aws configure export-credentials --format env", p.name)
	case cmp.Or(has["aws_access_key_id"], has["credential_process"], has["sso_role_name"]) != "":
		return &credentials.FileAWSCredentials{Profile: p.name}, fmt.Sprintf("the AWS profile %q", p.name), nil
	case anySet("AWS_WEB_IDENTITY_TOKEN_FILE"):
		return &credentials.IAM{Client: &http.Client{Timeout: stallTimeout}}, "the web identity role", nil
	case anySet("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"):
		return &credentials.IAM{Client: direct}, "the container's role", nil
	case instanceRole:
		return &credentials.IAM{Client: direct, Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT")}, "the instance's role", nil
	}
	return nil, "", errNoKeys
}

func anySet(variables ...string) bool {
	for _, name := range variables {
		if os.Getenv(name) != "" {
			return true
		}
	}
	return false
}
