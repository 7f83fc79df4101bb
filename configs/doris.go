package configs

import (
	"github.com/spf13/pflag"

	"github.com/doris-etl/doris-etl/connector"
)

// Doris says how to reach a cluster.
type Doris struct {
	// HTTP lists frontends, such as "http://fe:8030".
	HTTP []string `mapstructure:"http"`
	// MySQL is a frontend's query address, such as "fe:9030".
	MySQL string `mapstructure:"mysql"`
	// Via is "stream" or "mysql". The default is Stream Load if HTTP is set.
	Via      string `mapstructure:"via"`
	User     string `mapstructure:"user"`
	Password Secret `mapstructure:"password"`
	// PasswordFile holds the password, and takes precedence over Password.
	PasswordFile string `mapstructure:"password_file"`
}

// AddDorisFlags defines the flags that say how to reach a cluster.
func AddDorisFlags(flags *pflag.FlagSet) {
	flags.StringSlice("http", nil, "frontend `URLs` for Stream Load, such as http://fe:8030")
	flags.String("mysql", "", "a frontend's MySQL `address`, such as fe:9030")
	flags.String("via", "", "send rows by `stream` or by mysql (default: stream, if --http is given)")
	flags.String("user", "root", "the Doris user's `name`")
	flags.String("password-file", "", "a `file` that holds the password (default: the variable DORIS_PASSWORD)")
	fills(flags, "doris.", "http", "mysql", "via", "user", "password-file")
}

// Connection returns the settings for the client, with the password read in.
func (d *Doris) Connection() (connector.Config, error) {
	password, err := d.password()
	return connector.Config{HTTP: d.HTTP, MySQL: d.MySQL, User: d.User, Password: password, Transport: connector.Transport(d.Via)}, err
}

func (d *Doris) validate() error {
	config, err := d.Connection()
	if err != nil {
		return err
	}
	client, err := connector.New(config) // checks the settings, and does not connect
	if err != nil {
		return err
	}
	return client.Close()
}
