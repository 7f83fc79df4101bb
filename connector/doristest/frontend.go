package doristest

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

func (c *Cluster) frontendRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"PUT /api/{db}/{table}/_stream_load":     c.redirectLoad,
		"PUT /api/{db}/{table}/_stream_load_2pc": c.redirect,
		"PUT /api/{db}/_stream_load_2pc":         c.redirect,
		"GET /api/{db}/get_load_state":           c.rest(c.loadState),
		"GET /api/{db}/{table}/_schema":          c.rest(c.tableSchema),
		"GET /api/backends":                      c.rest(c.backends),
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := c.authenticate(r); err != nil {
				writeJSON(w, envelope{Msg: "Unauthorized", Code: http.StatusUnauthorized, Data: err.Error()})
				return
			}
			handle(w, r)
		})
	}
	return routes
}

// An envelope is the reply of the frontend's REST interface.
type envelope struct {
	Msg   string `json:"msg"`
	Code  int    `json:"code"`
	Data  any    `json:"data"`
	Count int    `json:"count"`
}

type object = map[string]any

// rest makes a handler of a function that needs c.mu.
func (c *Cluster) rest(get func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		data, err := get(r)
		c.mu.Unlock()
		switch {
		case errors.Is(err, errNoLabel):
			writeJSON(w, envelope{Msg: "Bad Request", Code: http.StatusForbidden, Data: err.Error()})
		case err != nil:
			writeJSON(w, envelope{Msg: "Error", Code: 1, Data: detailPrefix + err.Error()})
		default:
			writeJSON(w, envelope{Msg: "success", Data: data})
		}
	}
}

func (c *Cluster) redirectLoad(w http.ResponseWriter, r *http.Request) {
	err := c.locked(func() error { return c.pass(BeforeRedirect) })
	switch policy := strings.ToLower(r.Header.Get("redirect-policy")); {
	case err != nil:
	case r.Header.Get("Expect") == "":
		err = dorisErrorf("There is no 100-continue header")
	case c.version.major >= 4 && (policy == "public" || policy == "private"):
		err = errors.New(policy + " endpoint is null, please check be " + policy + " endpoint config")
	default:
		c.redirect(w, r)
		return
	}
	if !playFault(w, err) {
		writeJSON(w, verdict{"FAILED", err.Error()})
	}
}

// redirect sends the client to the backend, with its password in the address.
func (c *Cluster) redirect(w http.ResponseWriter, r *http.Request) {
	to := *r.URL
	to.Scheme, to.Host, to.ForceQuery = "http", c.backend.Addr().String(), true
	to.User = url.UserPassword(c.user, c.password)
	w.Header().Set("Location", to.String())
	w.WriteHeader(http.StatusTemporaryRedirect)
}

var errNoLabel = dorisErrorf("No label selected")

func (c *Cluster) loadState(r *http.Request) (any, error) {
	label := r.URL.Query().Get("label")
	if label == "" {
		return nil, errNoLabel
	}
	db, err := c.database(r.PathValue("db"))
	if err != nil {
		return nil, err
	}
	if t := db.labels[label]; t != nil {
		return t.State, nil
	}
	return "UNKNOWN", nil
}

func (c *Cluster) tableSchema(r *http.Request) (any, error) {
	_, t, err := c.table(tableName{r.PathValue("db"), r.PathValue("table")})
	if err != nil {
		return nil, err
	}
	columns := make([]object, len(t.columns))
	for i, col := range t.columns {
		o := object{"name": col.name, "type": col.typ.primitive(), "aggregation_type": col.aggregation, "comment": col.comment}
		if col.typ.kind == kindDecimal {
			o["precision"], o["scale"] = strconv.Itoa(col.typ.size), strconv.Itoa(col.typ.scale)
		}
		if c.version.major >= 4 {
			o["is_key"], o["is_nullable"] = yesNo(i < t.keys), yesNo(col.nullable)
		}
		columns[i] = o
	}
	return object{"status": http.StatusOK, "keysType": t.model, "properties": columns}, nil
}

func (c *Cluster) backends(*http.Request) (any, error) {
	addr := c.backend.Addr().(*net.TCPAddr)
	return object{"backends": []object{{"ip": addr.IP.String(), "http_port": addr.Port, "is_alive": true}}}, nil
}
