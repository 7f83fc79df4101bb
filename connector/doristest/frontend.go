package doristest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

func (n *Node) frontendRoutes() *http.ServeMux {
	return n.routes(map[string]func(*exchange){
		"PUT /api/{db}/{table}/_stream_load":     redirecting((*exchange).checkLoad),
		"PUT /api/{db}/{table}/_stream_load_2pc": redirecting((*exchange).checkDecision),
		"PUT /api/{db}/_stream_load_2pc":         redirecting((*exchange).checkDecision),
		"GET /api/{db}/get_load_state":           lookingUp((*exchange).loadState),
		"GET /api/{db}/{table}/_schema":          lookingUp((*exchange).tableSchema),
		"GET /api/backends":                      lookingUp((*exchange).backends),
	})
}

// An envelope is the reply of the frontend's REST interface.
type envelope struct {
	Msg   string `json:"msg"`
	Code  int    `json:"code"`
	Data  any    `json:"data"`
	Count int    `json:"count"`
}

type object = map[string]any

// admitted reports whether the request goes on, and otherwise answers it. A
// fault's message is left in err, for the caller to report in its own way.
func (x *exchange) admitted(p Point) (ok bool, err error) {
	if err = x.arrive(p); x.playFault(err) {
		return false, nil
	}
	if denied := x.authenticate(); denied != nil {
		x.reply(envelope{Msg: "Unauthorized", Code: http.StatusUnauthorized, Data: denied.Error()})
		return false, nil
	}
	return true, err
}

// redirecting makes a handler that sends to a backend what passes a check.
func redirecting(check func(*exchange) error) func(*exchange) {
	return func(x *exchange) {
		ok, err := x.admitted(BeforeRedirect)
		if !ok {
			return
		}
		var addr string
		if err == nil {
			err = check(x)
		}
		if err == nil {
			addr, err = x.pickBackend()
		}
		if err != nil {
			x.reply(verdict{"FAILED", err.Error()})
			return
		}
		x.redirect(addr)
	}
}

func (x *exchange) checkLoad() error {
	if x.header("Expect") == "" {
		return dorisErrorf("There is no 100-continue header")
	}
	return x.cluster.allow("LOAD")
}

func (x *exchange) checkDecision() error {
	switch {
	case x.header("txn_id") == "" && (x.Label == "" || x.cluster.version < v2_1):
		return dorisErrorf("No transaction id or label selected.")
	case x.header("txn_operation") == "":
		return dorisErrorf("No transaction operation('commit' or 'abort') selected.")
	}
	return nil
}

func (x *exchange) pickBackend() (addr string, err error) {
	c := x.cluster
	c.lock()
	defer c.mu.Unlock()
	running := alive(c.backends)
	if len(running) == 0 {
		return "", dorisErrorf("No backend load available.")
	}
	backend := running[c.redirects%len(running)]
	c.redirects++

	var endpoint bool
	switch policy := strings.ToLower(x.header("redirect-policy")); {
	case c.opts.Redirect.Loop:
		return x.node.http.addr(), nil
	case c.version < v3_0 || policy == "random-be" || policy == "direct":
	case policy == "public-private" || c.version >= v4_0 && (policy == "public" || policy == "private"):
		if endpoint = true; !c.opts.Redirect.Endpoints {
			return "", fmt.Errorf("%s endpoint is null, please check be %[1]s endpoint config", policy)
		}
	default:
		endpoint = c.version >= v4_0 && c.opts.Redirect.Endpoints
	}
	if endpoint {
		return backend.http.addr(), nil
	}
	return net.JoinHostPort(backend.registeredHost(), backend.http.number), nil
}

// redirect sends the client on, with its password in the address.
func (x *exchange) redirect(addr string) {
	opts, to := x.cluster.opts, *x.in.URL
	to.Scheme, to.Host, to.ForceQuery = x.cluster.scheme(), addr, true
	if !opts.Redirect.OmitUser {
		to.User = url.UserPassword(opts.User, opts.Password)
	}
	x.out.Header().Set("Location", to.String())
	x.out.Header().Set("Content-Length", "0")
	if opts.Redirect.Close {
		x.out.Header().Set("Connection", "close")
		x.out.WriteHeader(http.StatusTemporaryRedirect)
		return
	}
	// On a connection that stays open, some clients send their body all the
	// same. net/http would close it if it saw that the body is still to come.
	x.in.Body = io.NopCloser(x.in.Body)
	control := http.NewResponseController(x.out)
	_ = control.EnableFullDuplex()
	x.out.WriteHeader(http.StatusTemporaryRedirect)
	_ = control.Flush()
	x.drain()
}

// lookingUp makes a handler of a function that needs the lock. The function may
// return an envelope of its own, or a node that has the answer.
func lookingUp(get func(*exchange) (any, error)) func(*exchange) {
	return func(x *exchange) {
		ok, err := x.admitted(BeforeLookup)
		if !ok {
			return
		}
		var data any
		if err == nil {
			x.cluster.lock()
			data, err = get(x)
			x.cluster.mu.Unlock()
		}
		if _, denied := errors.AsType[deniedError](err); denied {
			data = envelope{Msg: "Unauthorized", Code: http.StatusUnauthorized, Data: err.Error()}
		} else if err != nil {
			data = envelope{Msg: "Error", Code: 1, Data: detailPrefix + err.Error()}
		}
		switch data := data.(type) {
		case envelope:
			x.reply(data)
		case *Node:
			x.redirect(data.http.addr())
		default:
			x.reply(envelope{Msg: "success", Data: data})
		}
	}
}

func (x *exchange) loadState() (any, error) {
	c := x.cluster
	if master := c.master(); master != nil && master != x.node && c.version < v4_0 {
		return master, nil
	}
	label := x.in.URL.Query().Get("label")
	if label == "" {
		return envelope{Msg: "Bad Request", Code: http.StatusForbidden, Data: "No label selected"}, nil
	}
	db, err := c.database(x.Database)
	switch {
	case err != nil:
		return nil, err
	case db.labels[label] != nil:
		return db.labels[label].State, nil
	case c.opts.Cloud:
		return nil, fmt.Errorf("getLabelState failed, errMsg:Label [%s] has not found", label)
	}
	return "UNKNOWN", nil
}

func (x *exchange) tableSchema() (any, error) {
	if err := x.cluster.allow("SELECT"); err != nil {
		return nil, err
	}
	_, t, err := x.cluster.table(tableName{x.Database, x.Table})
	if err != nil {
		return nil, err
	}
	columns := make([]object, len(t.columns))
	for i, col := range t.columns {
		o := object{"name": col.name, "type": col.typ.primitive(), "aggregation_type": col.aggregation, "comment": col.comment}
		if col.typ.kind == kindDecimal {
			o["precision"], o["scale"] = strconv.Itoa(col.typ.size), strconv.Itoa(col.typ.scale)
		}
		if x.cluster.version >= v4_0 {
			o["is_key"], o["is_nullable"] = yesNo(i < t.keys), yesNo(col.nullable)
		}
		columns[i] = o
	}
	return object{"status": http.StatusOK, "keysType": t.model, "properties": columns}, nil
}

func (x *exchange) backends() (any, error) {
	listed := []object{}
	for _, n := range x.cluster.backends {
		if !n.stopped || !strings.EqualFold(x.in.URL.Query().Get("is_alive"), "true") {
			listed = append(listed, object{"ip": n.registeredHost(), "http_port": json.Number(n.http.number), "is_alive": !n.stopped})
		}
	}
	return object{"backends": listed}, nil
}
