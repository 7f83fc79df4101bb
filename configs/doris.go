package configs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/connector"
)

// Doris says how to reach a cluster.
type Doris struct {
	// HTTP lists frontends, such as "http://fe:8030".
	HTTP []string `mapstructure:"http"`
	// MySQL lists frontends' query addresses, such as "fe:9030".
	MySQL []string `mapstructure:"mysql"`
	// Via is "stream" or "mysql". The default is Stream Load if HTTP is set.
	Via      string `mapstructure:"via"`
	User     string `mapstructure:"user"`
	Password Secret `mapstructure:"password"`
	// PasswordFile holds the password, and takes precedence over Password.
	PasswordFile string `mapstructure:"password_file"`

	// Backends, such as "http://be:8040", take Stream Loads in turn, in place of
	// the backends that a frontend names.
	Backends []string `mapstructure:"backends"`
	// AddressMap replaces addresses that a frontend names. Each entry is FROM=TO,
	// as in "10.0.0.7:8040=be1.example:18040".
	AddressMap []string `mapstructure:"address_map"`
	// RedirectPolicy tells a frontend which address of a backend to name:
	// "direct", "public", "private" or "public-private".
	RedirectPolicy string `mapstructure:"redirect_policy"`

	// TLSCA is a PEM file of the authorities to trust, in place of the system's.
	TLSCA string `mapstructure:"tls_ca"`
	// TLSServerName is the name that the servers' certificates must have, in place
	// of the one in their addresses.
	TLSServerName string `mapstructure:"tls_server_name"`
	// MySQLTLS is "on" or "off". The default is on if TLSCA or TLSServerName is set.
	MySQLTLS string `mapstructure:"mysql_tls"`

	// Compression of a Stream Load is "none", which is the default, "lz4" or "gzip".
	Compression string `mapstructure:"compression"`
	// BatchSize is the most that one transaction carries, before compression. The
	// default is 10 GiB by Stream Load and 4 MiB by MySQL.
	BatchSize Size `mapstructure:"batch_size"`
	// Timeout, such as "30s", bounds a look-up. A load or a query may make no
	// progress for ten times as long. The default is a minute.
	Timeout string `mapstructure:"timeout"`

	// Adjust, if a program sets it, has the last word on the client's settings,
	// such as how it dials.
	Adjust func(*connector.Config) `mapstructure:"-" json:"-"`
}

// AddDorisFlags defines the flags that say how to reach a cluster.
func AddDorisFlags(flags *pflag.FlagSet) {
	flags.StringSlice("http", nil, "the frontends' `URLs`, for Stream Load, such as http://fe:8030")
	flags.StringSlice("mysql", nil, "the frontends' MySQL `addresses`, such as fe:9030")
	flags.String("user", "root", "the Doris user's `name`")
	flags.String("password-file", "", "the `file` that holds the password (default: the variable DORIS_PASSWORD)")
	flags.String("via", "", "the `way` that rows travel: stream or mysql (default: stream, if --http is given)")
	flags.StringSlice("backends", nil, "the `URLs` of backends to load through (default: those that a frontend names)")
	flags.StringSlice("address-map", nil, "the `FROM=TO` pairs that replace the addresses that a frontend names")
	flags.String("redirect-policy", "", "the `kind` of backend address to ask for: direct, public, private or public-private")
	flags.String("tls-ca", "", "the PEM `file` of the authorities to trust (default: the system's)")
	flags.String("tls-server-name", "", "the `name` in the servers' certificates (default: that in their addresses)")
	flags.String("mysql-tls", "", "the `state` of TLS for MySQL: on or off (default: on with --tls-ca or --tls-server-name)")
	flags.String("compression", "", "the `codec` of a Stream Load: none, lz4 or gzip (default: none)")
	flags.String("batch-size", "", "the greatest `size` of a transaction (default: 10GiB by stream, 4MiB by mysql)")
	flags.String("timeout", "", "the `time` for a look-up; a load may stall for ten times as long (default: 1m)")
	fills(flags, "doris.", "http", "mysql", "via", "user", "password-file", "backends", "address-map", "redirect-policy",
		"tls-ca", "tls-server-name", "mysql-tls", "compression", "batch-size", "timeout")
}

// Connection returns the settings for the client, with the files that they name read in.
func (d *Doris) Connection() (config connector.Config, err error) {
	config = connector.Config{
		HTTP: d.HTTP, MySQL: d.MySQL, User: d.User, Transport: connector.Transport(d.Via),
		Backends: d.Backends, AddressMap: d.AddressMap, RedirectPolicy: d.RedirectPolicy,
		Compression: d.Compression, BatchBytes: int64(d.BatchSize),
	}
	if config.Password, err = d.password(); err != nil {
		return config, err
	}
	if err := d.secure(&config); err != nil {
		return config, Invalid(err)
	}
	if d.Timeout != "" {
		if config.Timeout, err = time.ParseDuration(d.Timeout); err != nil || config.Timeout <= 0 {
			return config, invalidf("the timeout %q is not a time such as 30s or 5m", d.Timeout)
		}
	}
	if d.Adjust != nil {
		d.Adjust(&config)
	}
	return config, nil
}

func (d *Doris) secure(config *connector.Config) (err error) {
	if d.TLSCA != "" || d.TLSServerName != "" {
		config.TLS = &tls.Config{ServerName: d.TLSServerName}
	}
	if d.TLSCA != "" {
		authorities, err := readText(d.TLSCA)
		if err != nil {
			return fmt.Errorf("reading the authorities to trust: %w", err)
		}
		if config.TLS.RootCAs = x509.NewCertPool(); !config.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("%s holds no certificate in PEM form", d.TLSCA)
		}
	}
	switch d.MySQLTLS {
	case "":
		config.MySQLTLS = config.TLS != nil
	case "on", "off":
		config.MySQLTLS = d.MySQLTLS == "on"
	default: // a job file can have made a boolean of the word
		if config.MySQLTLS, err = strconv.ParseBool(d.MySQLTLS); err != nil {
			return fmt.Errorf("TLS for MySQL is %q, but must be on or off", d.MySQLTLS)
		}
	}
	return nil
}

// Connect returns a client for the cluster. It checks the settings, and opens no
// connection yet.
func (d *Doris) Connect() (*connector.Client, error) {
	config, err := d.Connection()
	if err != nil {
		return nil, err
	}
	client, err := connector.New(config)
	return client, Invalid(err)
}

func (d *Doris) validate() error {
	client, err := d.Connect()
	if err != nil {
		return err
	}
	return client.Close()
}
