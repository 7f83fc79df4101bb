package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxReplyBytes = 16 << 20 // the schema of a wide table with many rollups fits
	maxRedirects  = 3
)

// httpProtocol is Doris's HTTP API.
//
// It follows redirects by hand. An [http.Client] would drop the credentials on
// the way to another host, send the body to the frontend too, and put the
// target, in which Doris spells out the password, into its errors.
type httpProtocol struct {
	config    *Config
	transport *http.Transport
	patient   *http.Transport // sends no body until it is asked for
	frontends ring[node]
	backends  ring[node] // empty unless they are configured
	mapped    map[string]*url.URL
}

// node is a server of the cluster.
type node struct {
	role   string
	origin *url.URL
}

func (n node) String() string { return "the " + n.role + " at " + n.origin.String() }

func newHTTP(config *Config) (*httpProtocol, error) {
	h := &httpProtocol{config: config, transport: &http.Transport{
		DialContext:           config.dialHTTP,
		TLSClientConfig:       config.TLS,
		TLSHandshakeTimeout:   config.dialTimeout(),
		ExpectContinueTimeout: config.Timeout,
		WriteBufferSize:       64 << 10, // a chunk and its framing, in one write
		// Requests are few. On a connection of its own none meets one that the
		// server has closed, and a body that was refused is not sent after all.
		DisableKeepAlives: true,
	}}
	h.patient = h.transport.Clone()
	h.patient.ExpectContinueTimeout = math.MaxInt64
	var faults [3]error
	h.frontends.members, faults[0] = config.parseNodes("frontend", config.HTTP)
	h.backends.members, faults[1] = config.parseNodes("backend", config.Backends)
	h.mapped, faults[2] = config.parseAddressMap()
	return h, errors.Join(faults[:]...)
}

func (c *Config) parseNodes(role string, addresses []string) (nodes []node, err error) {
	for _, address := range addresses {
		origin, err := c.parseOrigin(address)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node{role, origin})
	}
	return nodes, nil
}

type request struct {
	method  string
	path    string // escaped, with any query
	header  http.Header
	body    io.Reader
	size    int64
	patient bool
}

type reply struct {
	from     node
	status   int
	location string // holds the password
	body     []byte
}

func apiPath(name TableName, action string) string {
	return "/api/" + url.PathEscape(name.Database) + "/" + url.PathEscape(name.Table) + "/" + action
}

// exchange sends one request to one server and reads up to limit bytes of its reply.
func (h *httpProtocol) exchange(ctx context.Context, to node, r request, limit int64) (*reply, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, to.origin.String()+r.path, r.body)
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		req.Header = r.header.Clone()
	}
	req.ContentLength = r.size
	req.SetBasicAuth(h.config.User, h.config.Password)
	transport := h.transport
	if r.patient {
		transport = h.patient
	}
	response, err := transport.RoundTrip(req)
	if err != nil {
		return nil, h.config.networkError(ctx, to.String(), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit))
	if err != nil {
		return nil, h.config.networkError(ctx, to.String(), err)
	}
	return &reply{to, response.StatusCode, response.Header.Get("Location"), body}, nil
}

// ask sends a request without a body.
func (h *httpProtocol) ask(ctx context.Context, to node, r request) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, h.config.Timeout)
	defer cancel()
	return h.exchange(ctx, to, r, maxReplyBytes)
}

// askFrontend asks the frontends in turn until one answers. A gateway's error
// page is no answer.
func (h *httpProtocol) askFrontend(ctx context.Context, r request) (answer *reply, err error) {
	err = h.frontends.try(ctx, func(frontend node) error {
		if answer, err = h.ask(ctx, frontend, r); err == nil && answer.status >= http.StatusInternalServerError {
			err = h.refusal(answer)
		}
		return err
	})
	return answer, err
}

// object is a JSON object that is read by exact key: in Doris's replies
// "Status" and "status" differ, and decoding into a struct would confuse them.
type object map[string]json.RawMessage

// get reports whether o has the key with a value that fits into.
func (o object) get(key string, into any) bool { return json.Unmarshal(o[key], into) == nil }

func (o object) text(key string) (s string) {
	o.get(key, &s)
	return s
}

// object returns nil unless the reply is a JSON object.
func (r *reply) object() object {
	var o object
	if json.Unmarshal(r.body, &o) != nil {
		return nil
	}
	return o
}

// refusal explains a reply that is not the one hoped for. Doris sends its errors
// with HTTP 200, as {"status":"FAILED","msg":...} or {"code":401,"msg":...,"data":...}.
func (h *httpProtocol) refusal(r *reply) (err error) {
	o := r.object()
	var code int
	var lasting bool
	said := strings.Trim(o.text("msg")+": "+o.text("data"), ": ")
	switch o.get("code", &code); {
	case code == http.StatusUnauthorized || r.status == http.StatusUnauthorized:
		return h.config.loginError(r.from.String(), cmp.Or(said, "Unauthorized"))
	case said != "":
		lasting = code == http.StatusForbidden || code == http.StatusNotFound
		err = h.config.serverError(r.from.String(), strings.TrimPrefix(said, "Error: "))
	default:
		lasting = r.status < http.StatusInternalServerError && r.status != http.StatusOK && r.status != http.StatusTooManyRequests
		err = fmt.Errorf("%s sent a reply that is not Doris's (HTTP %d): %s", r.from, r.status, h.config.quote(string(r.body)))
	}
	if lasting {
		return marked{err, errPermanent}
	}
	return err
}

// get reads the data of a frontend's {"code":0,"data":...}.
func (h *httpProtocol) get(ctx context.Context, path string, data any) error {
	r := request{method: http.MethodGet, path: path}
	answer, err := h.askFrontend(ctx, r)
	for hops := 0; err == nil && answer.status == http.StatusTemporaryRedirect; hops++ {
		if hops == maxRedirects {
			return fmt.Errorf("%s keeps redirecting", answer.from)
		}
		var master node
		if master, err = h.follow(ctx, answer, "frontend"); err == nil {
			answer, err = h.ask(ctx, master, r)
		}
	}
	if err != nil {
		return err
	}
	var code int
	if o := answer.object(); !o.get("code", &code) || code != 0 || !o.get("data", data) {
		return h.refusal(answer)
	}
	return nil
}

func (h *httpProtocol) describe(ctx context.Context, name TableName) (*Table, error) {
	var schema struct {
		KeysType   Model
		Properties []struct {
			Name, Type, Precision, Scale string
			Aggregation                  string `json:"aggregation_type"`
			Nullable                     string `json:"is_nullable"`
			Key                          string `json:"is_key"`
		}
	}
	if err := h.get(ctx, apiPath(name, "_schema"), &schema); err != nil {
		return nil, err
	}
	table := &Table{Name: name, Model: schema.KeysType}
	for _, c := range schema.Properties {
		if c.Precision != "" && strings.HasPrefix(c.Type, "DECIMAL") {
			c.Type += "(" + c.Precision + "," + c.Scale + ")"
		}
		table.Columns = append(table.Columns, Column{
			Name: c.Name, Type: parseType(c.Type), Aggregation: aggregationOf(table.Model, c.Aggregation),
			Key: c.Key == "Yes", NotNull: c.Nullable == "No",
		})
	}
	return table, nil
}

func (h *httpProtocol) transactionState(ctx context.Context, database, label string) (state string, err error) {
	err = h.get(ctx, "/api/"+url.PathEscape(database)+"/get_load_state?label="+url.QueryEscape(label), &state)
	return state, err
}

func (h *httpProtocol) countBackends(ctx context.Context) (int, error) {
	hosts, err := h.backendHosts(ctx)
	return len(hosts), err
}
