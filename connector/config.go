package connector

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Transport is a way of sending rows.
type Transport string

// The transports.
const (
	StreamLoad Transport = "stream" // HTTP, straight to a backend
	MySQL      Transport = "mysql"  // INSERT statements, through a frontend
)

// Config says how to reach a cluster. It needs HTTP, MySQL or both.
type Config struct {
	// HTTP lists frontends, such as "http://fe:8030", and MySQL their query
	// addresses, such as "fe:9030". Of each list the one that answered last is
	// used, and the others when it fails.
	HTTP, MySQL []string
	// User defaults to "root".
	User     string
	Password string
	// Transport defaults to StreamLoad if HTTP is set, and else to MySQL.
	Transport Transport

	// Backends, such as "http://be:8040", take Stream Loads in turn, in place of
	// the backends that a frontend would name.
	Backends []string
	// AddressMap replaces addresses that a frontend names. Each entry is FROM=TO,
	// as in "10.0.0.7:8040=be1.example:18040". Without ports it replaces the host.
	AddressMap []string
	// RedirectPolicy tells a frontend which address of a backend to name:
	// "direct", "public", "private" or "public-private".
	RedirectPolicy string

	// TLS serves https URLs, and MySQL if MySQLTLS is set. With it, a URL without
	// a scheme is https. The default trusts the system's authorities.
	TLS      *tls.Config
	MySQLTLS bool

	// Compression of a Stream Load is "none", which is the default, "lz4" or "gzip".
	Compression string
	// BatchBytes replaces the transport's own size in [Client.BatchLimits].
	BatchBytes int64

	// Timeout bounds each look-up, and the wait for a transaction whose outcome is
	// open. A load, a query or a change of a table may make no progress for ten
	// times as long. The default is a minute.
	Timeout time.Duration
	// RetryWait is the first pause of [Client.Retry]. The default is 250 ms.
	RetryWait time.Duration

	// Dial opens every connection. The default is a [net.Dialer]'s.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Sleep makes every pause. Waits add up their pauses and read no clock, so a
	// test's Sleep can return at once.
	Sleep func(ctx context.Context, d time.Duration) error
}

const (
	maxDialTime = 10 * time.Second
	maxLoadTime = 72 * time.Hour // Doris refuses a longer timeout
)

func (c *Config) setDefaults() {
	c.User = cmp.Or(c.User, "root")
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.RetryWait = cmp.Or(c.RetryWait, 250*time.Millisecond)
	c.Compression = cmp.Or(c.Compression, uncompressed)
	if len(c.HTTP) > 0 {
		c.Transport = cmp.Or(c.Transport, StreamLoad)
	}
	c.Transport = cmp.Or(c.Transport, MySQL)
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	if c.Sleep == nil {
		c.Sleep = sleep
	}
}

func (c *Config) check() error {
	switch {
	case c.Transport != StreamLoad && c.Transport != MySQL:
		return fmt.Errorf("unknown transport %q: use %s or %s", c.Transport, StreamLoad, MySQL)
	case len(c.HTTP)+len(c.MySQL) == 0:
		return errors.New("no address for Doris: give a frontend's HTTP URL, its MySQL address or both")
	case c.Transport == StreamLoad && len(c.HTTP) == 0:
		return errors.New("loading by Stream Load needs a frontend's HTTP URL, such as http://fe:8030")
	case c.Transport == MySQL && len(c.MySQL) == 0:
		return errors.New("loading by MySQL needs a frontend's MySQL address, such as fe:9030")
	case len(c.HTTP) > 0 && strings.ContainsAny(c.User, "@:"):
		return errors.New("over HTTP Doris cuts a user's name at @ or a colon: give the name alone")
	case c.Compression != uncompressed && codecs[c.Compression].name == "":
		return fmt.Errorf("unknown compression %q: use none, lz4 or gzip", c.Compression)
	case !slices.Contains([]string{"", "direct", "public", "private", "public-private"}, c.RedirectPolicy):
		return fmt.Errorf("unknown redirect policy %q: use direct, public, private or public-private", c.RedirectPolicy)
	case c.Timeout < 0 || c.Timeout > maxLoadTime:
		return fmt.Errorf("the timeout is %v, but must be above zero and at most %v", c.Timeout, maxLoadTime)
	case c.BatchBytes < 0 || c.Transport == MySQL && c.BatchBytes > maxStatementBytes/2:
		return errors.New("the size of a batch must be above zero, and by MySQL at most 512 MiB")
	}
	return nil
}

func (c *Config) dialTimeout() time.Duration { return min(c.Timeout, maxDialTime) }

func (c *Config) stallTimeout() time.Duration { return 10 * c.Timeout }

// loadTimeout is how long Doris gives a load: a second for each MiB, besides one
// stall. It is in whole seconds.
func (c *Config) loadTimeout(bytes int64) time.Duration {
	if bytes == Unknown {
		return maxLoadTime
	}
	return plusTransfer(c.stallTimeout(), bytes)
}

// lease is how long an INSERT may take to be announced and to arrive. A successor may have
// to wait it out, so a long timeout counts only in part.
func (c *Config) lease(bytes int64) time.Duration {
	return plusTransfer(min(max(c.Timeout, time.Second), 5*time.Minute), bytes)
}

func plusTransfer(wait time.Duration, bytes int64) time.Duration {
	return min(wait.Truncate(time.Second)+time.Duration(1+bytes>>20)*time.Second, maxLoadTime)
}

// parseOrigin reads a server's URL. Its errors do not repeat an address that may
// hold a password.
func (c *Config) parseOrigin(address string) (*url.URL, error) {
	if strings.Contains(address, "@") {
		return nil, errors.New("an HTTP URL must not hold a user or password: give them separately")
	}
	full := strings.TrimSpace(address)
	switch {
	case strings.Contains(full, "://"):
	case c.TLS != nil:
		full = "https://" + full
	default:
		full = "http://" + full
	}
	u, err := url.Parse(full)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Trim(u.RequestURI(), "/") != "" {
		return nil, fmt.Errorf("%q is not a server's HTTP URL, such as http://fe:8030", address)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}

func checkHostPort(address string) error {
	if strings.Contains(address, "@") {
		return errors.New("a MySQL address must not hold a user or password: give them separately")
	}
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || strings.Contains(address, "/") {
		return fmt.Errorf("%q is not a MySQL address, such as fe:9030", address)
	}
	return nil
}
