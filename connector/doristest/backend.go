package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

func (c *Cluster) backendRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("PUT /api/{db}/{table}/_stream_load", c.serveLoad)
	routes.HandleFunc("PUT /api/{db}/{table}/_stream_load_2pc", c.serveDecision)
	routes.HandleFunc("PUT /api/{db}/_stream_load_2pc", c.serveDecision)
	routes.HandleFunc("GET /api/_load_error_log", c.serveErrorLog)
	return routes
}

// A backendError has one of the backend's own status codes. Any other error is
// reported as the frontend's.
type backendError struct {
	code string
	error
}

func (e backendError) Unwrap() error { return e.error }

func invalidArgument(err error) error { return backendError{"INVALID_ARGUMENT", err} }

// statusOf returns the code and the text that the backend reports for err.
func statusOf(err error) (code, text string) {
	if e, ok := errors.AsType[backendError](err); ok {
		return e.code, e.Error()
	}
	code = "ANALYSIS_ERROR"
	if _, ok := errors.AsType[labelUsedError](err); ok {
		code = "LABEL_ALREADY_EXISTS"
	}
	return code, "TStatus: " + detailPrefix + err.Error()
}

type loadReply struct {
	TxnID                  int64 `json:"TxnId"`
	Label                  string
	Comment                string
	TwoPhaseCommit         bool `json:",string"`
	Status                 string
	ExistingJobStatus      string `json:",omitempty"`
	Message                string
	NumberTotalRows        int
	NumberLoadedRows       int
	NumberFilteredRows     int
	NumberUnselectedRows   int
	LoadBytes              int64
	LoadTimeMs             int64
	BeginTxnTimeMs         int
	StreamLoadPutTimeMs    int
	ReadDataTimeMs         int
	WriteDataTimeMs        int
	ReceiveDataTimeMs      int
	CommitAndPublishTimeMs int
	ErrorURL               string `json:",omitempty"`
	FirstErrorMsg          string `json:",omitempty"`
}

func (c *Cluster) serveLoad(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	reply := &loadReply{
		TxnID:          -1,
		Label:          cmp.Or(r.Header.Get("label"), newLabel()),
		Comment:        r.Header.Get("comment"),
		TwoPhaseCommit: r.Header.Get("two_phase_commit") == "true",
		Status:         "Success",
		Message:        "OK",
	}
	err := c.load(r, reply)
	c.violations.note(err)
	if playFault(w, err) {
		return
	}
	if err != nil {
		code, text := statusOf(err)
		reply.Status, reply.Message = "Fail", "["+code+"]"+text
	}
	if fault, ok := errors.AsType[struck](err); ok {
		reply.Message = fault.Message
	}
	if used, ok := errors.AsType[labelUsedError](err); ok {
		reply.Status = "Label Already Exists"
		reply.ExistingJobStatus = map[State]string{
			Prepare: "RUNNING", Precommitted: "PRECOMMITTED", Committed: "FINISHED", Visible: "FINISHED",
		}[used.holder.State]
	}
	reply.LoadTimeMs = time.Since(start).Milliseconds()
	writeJSON(w, reply)
}

// load runs a Stream Load. All that the headers decide is settled before the
// first read of the body, which is when net/http sends "100 Continue".
func (c *Cluster) load(r *http.Request, reply *loadReply) (err error) {
	if err := c.checkRequest(r); err != nil {
		return err
	}
	var t *txn
	if err := c.locked(func() error {
		if err := c.pass(BeforeBegin); err != nil {
			return err
		}
		t, err = c.begin(Load{
			Database: r.PathValue("db"), Table: r.PathValue("table"),
			Label: reply.Label, Transport: StreamLoad, TwoPhase: reply.TwoPhaseCommit,
		})
		return err
	}); err != nil {
		return err
	}
	reply.TxnID = t.TxnID

	var b *batch
	plan, err := c.planLoad(r.Header, t.table.schema)
	if err == nil {
		body := &countingReader{Reader: r.Body}
		b, err = plan.read(body)
		_, _ = io.Copy(io.Discard, body) // a client that is still sending would miss the reply
		reply.LoadBytes = body.count
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		reply.NumberTotalRows, reply.NumberLoadedRows, reply.NumberFilteredRows = b.total(), len(b.rows), b.filtered
		if b.filtered > 0 {
			reply.ErrorURL = c.keepErrorLog(b)
			if c.version.major >= 4 {
				reply.FirstErrorMsg = fmt.Sprintf("%.256s", strings.TrimPrefix(b.errorLog[0], "Reason: "))
			}
		}
		if b.filteredOver(plan.maxFilterRatio) {
			err = backendError{"DATA_QUALITY_ERROR", errors.New("too many filtered rows")}
		} else {
			err = c.finish(t, b)
		}
	}
	switch {
	case err != nil && t.State == Prepare:
		t.abort(err.Error())
	case err == nil && t.State == Committed:
		reply.Status, reply.Message = "Publish Timeout", "[PUBLISH_TIMEOUT]transaction commit successfully, BUT data will be visible later"
	}
	return err
}

// checkRequest finds the faults that are reported before a transaction opens.
func (c *Cluster) checkRequest(r *http.Request) error {
	if mode := r.Header.Get("group_commit"); mode != "" && !strings.EqualFold(mode, "off_mode") {
		return invalidArgument(errGroupCommit)
	}
	if text := r.Header.Get("two_phase_commit"); text != "" && text != "true" && !strings.EqualFold(text, "false") {
		c.violations.addf("two_phase_commit: %s commits at once, since only \"true\" counts", text)
	}
	if err := c.authenticate(r); err != nil {
		return backendError{"NOT_AUTHORIZED", err}
	}
	if _, _, err := parseFormat(r.Header); err != nil {
		return err
	}
	switch chunked, sized := len(r.TransferEncoding) > 0, sentContentLength(r); {
	case chunked && sized:
		return invalidArgument(errors.New("please do not set both content_length and transfer-encoding"))
	case !chunked && !sized:
		return invalidArgument(errors.New("content_length is empty and transfer-encoding!=chunked, please set content_length or transfer-encoding=chunked"))
	case r.ContentLength > maxBody:
		return backendError{"EXCEEDED_LIMIT", fmt.Errorf("body size %d exceed BE's conf `streaming_load_max_mb` %d", r.ContentLength, int64(maxBody))}
	}
	return nil
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	return n, err
}

// keepErrorLog returns the address of a batch's log. The caller holds c.mu.
func (c *Cluster) keepErrorLog(b *batch) string {
	c.errorLogs = append(c.errorLogs, strings.Join(b.errorLog, ""))
	return fmt.Sprintf("%s/api/_load_error_log?file=error_log_%d", c.BackendURL(), len(c.errorLogs)-1)
}

func (c *Cluster) serveErrorLog(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	logs := c.errorLogs
	c.mu.Unlock()
	var i uint
	if _, err := fmt.Sscanf(r.URL.Query().Get("file"), "error_log_%d", &i); err != nil || i >= uint(len(logs)) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, logs[i])
}

func (c *Cluster) serveDecision(w http.ResponseWriter, r *http.Request) {
	label, id, operation := r.Header.Get("label"), r.Header.Get("txn_id"), r.Header.Get("txn_operation")
	err := c.locked(func() error {
		if operation != "commit" && operation != "abort" {
			return backendError{"INTERNAL_ERROR", errors.New("transaction operation should be 'commit' or 'abort'")}
		}
		if err := c.authenticate(r); err != nil {
			return err
		}
		if err := c.pass(BeforeDecision); err != nil {
			return err
		}
		t, err := c.findUndecided(r.PathValue("db"), id, label)
		if err != nil {
			return err
		}
		if err := c.decide(t, operation == "commit"); err != nil {
			return err
		}
		return c.pass(AfterDecision)
	})
	if playFault(w, err) {
		return
	}
	if err != nil {
		code, text := statusOf(err)
		writeJSON(w, verdict{code, text})
		return
	}
	var subject string
	if label != "" {
		subject = "label [" + label + "] "
	}
	if id != "" {
		subject += "transaction [" + id + "] "
	}
	writeJSON(w, verdict{"Success", subject + operation + " successfully."})
}

// findUndecided finds the subject of a second phase. An id finds a transaction
// in any state, a label only a live one.
func (c *Cluster) findUndecided(dbName, id, label string) (*txn, error) {
	db, err := c.database(dbName)
	if err != nil {
		return nil, err
	}
	if id != "" {
		n, err := strconv.ParseInt(id, 10, 64)
		if err != nil {
			return nil, backendError{"INTERNAL_ERROR", fmt.Errorf("convert txn_id [%s] failed", id)}
		}
		return c.txnByID(db, n)
	}
	switch t := db.labels[label]; {
	case t == nil:
		return nil, fmt.Errorf("transaction not found, label=%s", label)
	case !t.live():
		return nil, fmt.Errorf("running transaction not found, label=%s", label)
	default:
		return t, nil
	}
}
