package doristest

import (
	"cmp"
	"strings"
	"time"
)

// Options configure a [Cluster]. The zero value is one frontend and one backend
// of Doris 4.0.0, as newly installed.
type Options struct {
	// User and Password are the only account. The default is root with no
	// password.
	User, Password string

	// Privileges are what the account may do, out of ADMIN, SELECT, LOAD,
	// ALTER, CREATE and DROP. The default is ADMIN, which allows everything.
	Privileges []string

	// Version is the release to imitate, 2.0.0 or later. A build of the main
	// branch calls itself 0.0.0.
	Version string

	// Cloud selects the mode in which storage is separate from compute.
	Cloud bool

	// Frontends and Backends are the numbers of nodes. The first frontend that
	// is running is the master.
	Frontends, Backends int

	// TLS makes every port demand TLS, under the authority of [Cluster.CA].
	TLS bool

	// InProcess opens no sockets, so that only [Cluster.Dial] reaches the nodes.
	// Such a cluster can run inside a testing/synctest bubble.
	InProcess bool

	Redirect Redirect
	Limits   Limits

	// Now is the clock, to which [Cluster.Advance] adds. The default is time.Now.
	Now func() time.Time

	// Discard picks tables that keep no rows, for timing a client. Their loads
	// are decompressed and their rows and fields counted, but no value is read.
	Discard func(table string) bool

	// LabelIsLock picks labels for which clients compete on purpose. Any other
	// label is a violation if it comes with two different sets of rows. The
	// default picks those of doris-etl, which start with "etl_claim_".
	LabelIsLock func(label string) bool
}

// Redirect says how a frontend sends a client on to a backend.
type Redirect struct {
	// Host is the host under which the backends are registered. They listen on
	// 127.0.0.1 all the same, so "localhost" is another name for them, and
	// "127.0.0.2" puts them out of reach, as a container network does.
	Host string

	// Endpoints gives each backend a public and a private endpoint at the
	// address on which it listens, for the header redirect-policy.
	Endpoints bool

	OmitUser bool // leave the user and password out of the address
	Close    bool // close the connection after the redirect
	Loop     bool // point back to the frontend
}

// Limits are settings of the servers. A zero field has Doris's default.
type Limits struct {
	// A finished label is forgotten after LabelAge, or once this many newer
	// Labels of its database have finished: 12 hours and 2000. In cloud mode
	// they are 3 days and no number.
	LabelAge time.Duration
	Labels   int

	// Transactions is how many a database may have running: 10000.
	Transactions int

	// Versions is how many loads a partition takes in a minute before it has
	// too many versions. By default compaction always keeps up.
	Versions int

	// Body is the most bytes in a Stream Load: 100 GiB, and 10 GiB before 2.1.
	Body int64
}

func (o Options) withDefaults(v version) Options {
	o.User, o.Frontends, o.Backends = cmp.Or(o.User, "root"), max(o.Frontends, 1), max(o.Backends, 1)
	if o.Privileges == nil {
		o.Privileges = []string{"ADMIN"}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.LabelIsLock == nil {
		o.LabelIsLock = func(label string) bool { return strings.HasPrefix(label, "etl_claim_") }
	}
	l := &o.Limits
	if o.Cloud {
		l.LabelAge, l.Labels = cmp.Or(l.LabelAge, 72*time.Hour), cmp.Or(l.Labels, 1<<31-1)
	}
	if v < v2_1 {
		l.Body = cmp.Or(l.Body, 10<<30)
	}
	l.LabelAge, l.Labels = cmp.Or(l.LabelAge, 12*time.Hour), cmp.Or(l.Labels, 2000)
	l.Transactions, l.Body = cmp.Or(l.Transactions, 10000), cmp.Or(l.Body, 100<<30)
	return o
}
