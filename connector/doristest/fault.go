package doristest

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Point is a moment in a request at which a [Fault] can strike.
type Point int

// The points of a load come first, in the order that a Stream Load passes them.
// An INSERT passes BeforeBegin, BeforeCommit and AfterCommit.
const (
	// BeforeRedirect is the arrival at a frontend of a Stream Load or of its
	// second phase.
	BeforeRedirect Point = iota + 1
	// BeforeBegin comes before the transaction opens and the body is read. An
	// INSERT is still on its way there, so its connection's wait_timeout runs on.
	BeforeBegin
	// MidBody comes once the first bytes of the body have been read.
	MidBody
	// BeforeCommit comes once all rows are read. The transaction is aborted.
	BeforeCommit
	// AfterCommit comes between the commit, or the precommit of a two-phase
	// load, and the reply.
	AfterCommit
	// BeforeDecision is the arrival at the backend of a two-phase commit or
	// abort, which then has no effect.
	BeforeDecision
	// AfterDecision comes between that commit or abort and the reply.
	AfterDecision

	// BeforeLookup is the arrival of an HTTP GET.
	BeforeLookup
	// BeforeLogin is the opening of a MySQL connection.
	BeforeLogin
	// BeforeStatement comes before any statement but a load, which then has no
	// effect.
	BeforeStatement
	// AfterStatement comes between such a statement's success and the reply.
	AfterStatement
)

func (p Point) String() string {
	names := strings.Fields(`AnyPoint BeforeRedirect BeforeBegin MidBody BeforeCommit AfterCommit
		BeforeDecision AfterDecision BeforeLookup BeforeLogin BeforeStatement AfterStatement`)
	if p < 0 || int(p) >= len(names) {
		return "NoPoint"
	}
	return names[p]
}

// Values for [Fault.Message]: the refusals that ask a client to slow down.
// [Limits] brings them about by their real causes.
const (
	TooManyTransactions = "[ANALYSIS_ERROR]TStatus: " + detailPrefix + "current running txns on db 10001 is 10000, larger than limit 10000"
	TooManyVersions     = "[E-235]failed to init rowset builder. version count: 2001, exceed limit: 2000, tablet: 10002"
)

// A Fault ends one request in a scripted way. Unless a field says otherwise,
// the connection is dropped without a reply.
type Fault struct {
	// At, Match and Skip say where a fault given to [Cluster.Inject] strikes:
	// at this point, or any if it is zero; in an event whose label or request
	// has the text Match in it; and after Skip such events have passed.
	At    Point
	Match string
	Skip  int

	// Message makes the reply a well-formed failure with this text: Status
	// "Fail" for a Stream Load, code 1 for a lookup, error 1105 in SQL.
	Message string

	// StatusCode and Body, if either is set, are the whole HTTP reply, such as
	// a proxy's error page. The default code is 200. SQL ignores them.
	StatusCode int
	Body       string

	// Stall sends no reply, and waits for the client to hang up.
	Stall bool

	// Delay makes the server go on with the request that long after the client
	// saw it fail, by the cluster's clock. A load struck at BeforeCommit stays
	// running and then commits, unless Abort is set; one struck at MidBody stays
	// running and then aborts. At BeforeDecision and BeforeStatement the
	// request takes effect late.
	Delay time.Duration
	Abort bool

	// PublishDelay, at BeforeCommit, does no harm to the request but keeps its
	// transaction COMMITTED for that long, its rows unseen.
	PublishDelay time.Duration
}

// An Event is the arrival of a request at a point.
type Event struct {
	At Point
	// Request is an SQL statement, or an HTTP method and path.
	Request string
	// These are set as far as a load or an HTTP request has made them known.
	Database, Table, Label string
	TxnID                  int64
}

// Faults returns every kind of fault that a real cluster or network could bring
// about at the event, so that a simulation can draw one. It leaves out Stall,
// which costs the client a timeout. Delays are of the given length.
func (e Event) Faults(delay time.Duration) []Fault {
	faults := []Fault{{}, {Message: "[THRIFT_RPC_ERROR]failed to call frontend service, reason: timed out"}}
	if strings.HasPrefix(e.Request, "PUT /") || e.At == BeforeLookup {
		faults = append(faults,
			Fault{StatusCode: http.StatusBadGateway, Body: "<html><body><h1>502 Bad Gateway</h1></body></html>"},
			Fault{Body: "{\n    \"TxnId\": 10"})
	}
	switch e.At {
	case BeforeBegin:
		faults = append(faults, Fault{Message: TooManyTransactions})
	case BeforeCommit:
		faults = append(faults, Fault{Message: TooManyVersions}, Fault{PublishDelay: delay}, Fault{Delay: delay}, Fault{Delay: delay, Abort: true})
	case MidBody, BeforeDecision, BeforeStatement:
		faults = append(faults, Fault{Delay: delay})
	}
	for i := range faults {
		faults[i].At = e.At
	}
	return faults
}

// Inject queues faults. Each strikes once, and an event takes the oldest that
// is due.
func (c *Cluster) Inject(faults ...Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, faults...)
}

// SetHook has hook called at every event that no queued fault strikes, and the
// fault that it returns, if any, strike there. The request waits meanwhile, and
// hook may use the cluster. Concurrent requests call it concurrently. Nil
// removes the hook.
func (c *Cluster) SetHook(hook func(Event) *Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = hook
}

// A struck error carries a fault up to the code that owns the connection.
type struck struct{ Fault }

func (s struck) Error() string { return s.Message }

// faultOf returns the fault behind err, or the zero fault.
func faultOf(err error) (Fault, bool) {
	s, ok := errors.AsType[struck](err)
	return s.Fault, ok
}

// A request is one Stream Load, lookup or statement on its way past the points.
type request struct {
	Event
	cluster      *Cluster
	node         *Node // nil for Cluster.Query
	publishDelay time.Duration
}

// pass returns a struck error if a fault strikes at p. The caller holds the
// cluster's lock, which pass gives up while a hook runs.
func (r *request) pass(p Point) error {
	if r.node == nil {
		return nil
	}
	r.At = p
	c := r.cluster
	f := c.takeFault(r.Event)
	if hook := c.hook; f == nil && hook != nil {
		c.unlocked(func() { f = hook(r.Event) })
	}
	switch {
	case f != nil && f.PublishDelay > 0:
		r.publishDelay = f.PublishDelay
	case f != nil:
		return struck{*f}
	}
	if r.node.stopped {
		return struck{}
	}
	return nil
}

func (c *Cluster) takeFault(e Event) *Fault {
	due := -1
	for i := range c.faults {
		f := &c.faults[i]
		if f.At != 0 && f.At != e.At || !strings.Contains(e.Label, f.Match) && !strings.Contains(e.Request, f.Match) {
			continue
		}
		if f.Skip--; f.Skip < 0 && due < 0 {
			due = i
		}
	}
	if due < 0 {
		return nil
	}
	f := c.faults[due]
	c.faults = slices.Delete(c.faults, due, due+1)
	return &f
}

// between does work between two points, or late if a fault at the first says so.
func (r *request) between(before, after Point, work func() error) error {
	if err := r.pass(before); err != nil {
		if f, _ := faultOf(err); f.Delay > 0 {
			r.cluster.after(f.Delay, nil, func() { _ = work() }) // no one is left to tell
		}
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return r.pass(after)
}
