package configs

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/pflag"
)

// AddStateFlags defines the flag that says where the ledger and the dictionaries are.
func AddStateFlags(flags *pflag.FlagSet) {
	flags.String("state-dir", "", "the lasting `folder` of the ledger and dictionaries (default: doris-etl in $XDG_STATE_HOME or ~/.local/state)")
	fills(flags, "", "state-dir")
}

// State returns the job's state folder, or else the platform's usual one.
func (j *Job) State() (dir string, err error) {
	switch dir = os.Getenv("XDG_STATE_HOME"); {
	case j.StateDir != "":
		return j.StateDir, nil
	case filepath.IsAbs(dir):
	case runtime.GOOS == "windows":
		dir, err = os.UserCacheDir() // %LocalAppData%, which is no cache there
	case runtime.GOOS == "darwin":
		dir, err = os.UserConfigDir()
	default:
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	if err != nil {
		return "", invalidf("there is no default state folder (%w); name one with --state-dir", err)
	}
	return filepath.Join(dir, "doris-etl"), nil
}
