package doristest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
)

func (n *Node) backendRoutes() *http.ServeMux {
	return n.routes(map[string]func(*exchange){
		"PUT /api/{db}/{table}/_stream_load":     (*exchange).serveLoad,
		"PUT /api/{db}/{table}/_stream_load_2pc": (*exchange).serveDecision,
		"PUT /api/{db}/_stream_load_2pc":         (*exchange).serveDecision,
		"GET /api/health":                        (*exchange).serveHealth,
		"GET /api/_load_error_log":               (*exchange).serveErrorLog,
	})
}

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

// callMaster fails if no frontend is there to keep transactions. The caller
// holds the lock.
func (c *Cluster) callMaster() error {
	if c.master() == nil {
		return backendError{"THRIFT_RPC_ERROR", dorisErrorf("Couldn't open transport to the frontend (connect() failed: Connection refused)")}
	}
	return nil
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
	LoadTimeMs             int
	BeginTxnTimeMs         int
	StreamLoadPutTimeMs    int
	ReadDataTimeMs         int
	WriteDataTimeMs        int
	ReceiveDataTimeMs      int
	CommitAndPublishTimeMs int
	ErrorURL               string `json:",omitempty"`
	FirstErrorMsg          string `json:",omitempty"`
}

const stackTrace = "\n\n\t0#  doris::StreamLoadAction::_handle(std::shared_ptr<doris::StreamLoadContext>)\n\t1#  start_thread\n"

func (x *exchange) serveLoad() {
	x.Label = cmp.Or(x.Label, newLabel())
	reply := &loadReply{
		Label: x.Label, Comment: x.header("comment"), TwoPhaseCommit: x.header("two_phase_commit") == "true",
		Status: "Success", Message: "OK",
	}
	err := x.load(reply)
	x.cluster.violations.note(err)
	if x.playFault(err) {
		return
	}
	reply.TxnID = cmp.Or(x.TxnID, -1)
	if err != nil {
		code, text := statusOf(err)
		reply.Status, reply.Message = "Fail", "["+code+"]"+text
		if x.cluster.version < v2_1_7 {
			reply.Message += stackTrace
		}
	}
	if fault, ok := faultOf(err); ok {
		reply.Message = fault.Message
	}
	if used, ok := errors.AsType[labelUsedError](err); ok {
		reply.Status = "Label Already Exists"
		reply.ExistingJobStatus = map[State]string{
			Prepare: "RUNNING", Precommitted: "PRECOMMITTED", Committed: "FINISHED", Visible: "FINISHED",
		}[used.state]
	}
	x.reply(reply)
}

// load runs a Stream Load. All that the headers decide is settled before the
// first read of the body, which is when net/http sends "100 Continue".
func (x *exchange) load(reply *loadReply) error {
	c := x.cluster
	plan, err := x.checkRequest()
	if err != nil {
		return err
	}
	c.lock()
	defer c.mu.Unlock()
	if err := cmp.Or(x.pass(BeforeBegin), c.callMaster()); err != nil {
		return err
	}
	t, err := x.begin(StreamLoad, reply.TwoPhaseCommit, plan.timeout)
	if err != nil {
		return err
	}
	if err = x.fill(t, plan, reply); err == nil {
		err = x.finish(t)
	}
	if err != nil {
		x.fail(t, err)
	} else if t.State == Committed && !t.TwoPhase {
		reply.Status, reply.Message = "Publish Timeout", "[PUBLISH_TIMEOUT]transaction commit successfully, BUT data will be visible later"
	}
	return err
}

// fill gives a transaction the rows of the body. It lets go of the lock while it
// reads.
func (x *exchange) fill(t *txn, plan *loadPlan, reply *loadReply) error {
	c := x.cluster
	if c.opts.Cloud && t.TwoPhase && t.table.mergeOnWrite {
		return backendError{"NOT_IMPLEMENTED_ERROR", errors.New("stream load 2pc is unsupported for mow table")}
	}
	targets, err := t.table.resolve(plan.partitions, "Unknown partition '{partition}' in table '{table}'")
	if err := cmp.Or(err, plan.bind(c, t.table)); err != nil {
		return err
	}

	body := &meter{exchange: x}
	c.unlocked(func() {
		err = plan.read(body)
		if f, struck := faultOf(body.fault); !struck || f.replies() {
			x.drain() // a client that is still sending would miss the reply
		}
	})
	b := plan.batch
	reply.LoadBytes = body.count
	if err := cmp.Or(body.fault, err, c.callMaster()); err != nil {
		return err
	}
	if err := c.stage(t, b, targets); err != nil {
		return err
	}
	reply.NumberTotalRows, reply.NumberLoadedRows, reply.NumberFilteredRows = b.total(), b.accepted, b.filtered
	if b.filtered > 0 {
		reply.ErrorURL = c.keepErrorLog(x.node, b)
		if c.version >= v4_0 {
			reply.FirstErrorMsg = fmt.Sprintf("%.256s", strings.TrimPrefix(b.errorLog[0], "Reason: "))
		}
	}
	if b.filteredOver(plan.maxFilterRatio) {
		return backendError{"DATA_QUALITY_ERROR", errors.New("too many filtered rows")}
	}
	c.compareContents(t.db, t.Label, b.digest)
	return nil
}

// checkRequest finds the faults that are reported before a transaction opens.
func (x *exchange) checkRequest() (*loadPlan, error) {
	c := x.cluster
	if mode := x.header("group_commit"); mode != "" && !strings.EqualFold(mode, "off_mode") && c.version >= v2_1 {
		return nil, invalidArgument(errGroupCommit)
	}
	if text := x.header("two_phase_commit"); text != "" && text != "true" && !strings.EqualFold(text, "false") {
		c.violations.addf("two_phase_commit: %s commits at once, since only \"true\" counts", text)
	}
	if err := cmp.Or(x.authenticate(), c.allow("LOAD")); err != nil {
		return nil, backendError{"NOT_AUTHORIZED", err}
	}
	plan, err := parseHeaders(x.in.Header, c.version)
	if err != nil {
		return nil, err
	}
	limit, setting := c.opts.Limits.Body, "streaming_load_max_mb"
	if plan.json && !strings.EqualFold(x.header("read_json_by_line"), "true") {
		limit, setting = min(limit, maxDocument), "streaming_load_json_max_mb"
	}
	switch chunked, sized := len(x.in.TransferEncoding) > 0, x.sentContentLength(); {
	case chunked && sized:
		return nil, invalidArgument(errors.New("please do not set both content_length and transfer-encoding"))
	case !chunked && !sized:
		return nil, invalidArgument(errors.New("content_length is empty and transfer-encoding!=chunked, please set content_length or transfer-encoding=chunked"))
	case x.in.ContentLength > limit:
		return nil, backendError{"EXCEEDED_LIMIT", fmt.Errorf("body size %d exceed BE's conf `%s` %d", x.in.ContentLength, setting, limit)}
	}
	return plan, nil
}

// A meter reads a body up to the limit, or to a fault.
type meter struct {
	*exchange
	count int64
	fault error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.fault != nil {
		return 0, m.fault
	}
	n, err := m.in.Body.Read(p)
	if m.count == 0 && n > 0 {
		m.fault = m.arrive(MidBody)
	}
	if m.count += int64(n); m.count > m.cluster.opts.Limits.Body {
		m.fault = struck{}
	}
	return n, cmp.Or(m.fault, err)
}

// keepErrorLog returns the address of a batch's log, at the host under which
// the backend is registered. The caller holds c.mu.
func (c *Cluster) keepErrorLog(backend *Node, b *batch) string {
	c.errorLogs = append(c.errorLogs, strings.Join(b.errorLog, ""))
	return fmt.Sprintf("%s://%s/api/_load_error_log?file=error_log_%d",
		c.scheme(), net.JoinHostPort(backend.registeredHost(), backend.http.number), len(c.errorLogs)-1)
}

func (x *exchange) serveHealth() {
	if err := x.arrive(BeforeLookup); err == nil {
		x.reply(verdict{"OK", "OK"})
	} else if !x.playFault(err) {
		x.reply(verdict{"Server is not available", err.Error()})
	}
}

func (x *exchange) serveErrorLog() {
	err := x.arrive(BeforeLookup)
	if x.playFault(err) {
		return
	}
	x.cluster.mu.Lock()
	logs := x.cluster.errorLogs
	x.cluster.mu.Unlock()
	var i uint
	if _, invalid := fmt.Sscanf(x.in.URL.Query().Get("file"), "error_log_%d", &i); cmp.Or(err, invalid) != nil || i >= uint(len(logs)) {
		http.NotFound(x.out, x.in)
		return
	}
	x.out.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(x.out, logs[i])
}

func (x *exchange) serveDecision() {
	c, id, operation := x.cluster, x.header("txn_id"), x.header("txn_operation")
	err := c.locked(func() (err error) {
		if operation != "commit" && operation != "abort" {
			return backendError{"INTERNAL_ERROR", errors.New("transaction operation should be 'commit' or 'abort'")}
		}
		if id != "" || c.version < v2_1 {
			if x.TxnID, err = strconv.ParseInt(id, 10, 64); err != nil {
				return backendError{"INTERNAL_ERROR", fmt.Errorf("convert txn_id [%s] failed", id)}
			}
		}
		if err := cmp.Or(c.callMaster(), x.authenticate(), c.allow("LOAD")); err != nil {
			return err
		}
		return x.between(BeforeDecision, AfterDecision, func() error {
			t, err := x.findUndecided(id != "")
			if err != nil {
				return err
			}
			return c.decide(t, operation == "commit")
		})
	})
	if x.playFault(err) {
		return
	}
	if err != nil {
		code, text := statusOf(err)
		x.reply(verdict{code, text})
		return
	}
	var subject string
	if x.Label != "" {
		subject = "label [" + x.Label + "] "
	}
	if id != "" {
		subject += "transaction [" + id + "] "
	}
	x.reply(verdict{"Success", subject + operation + " successfully."})
}

// findUndecided finds the subject of a second phase. An id finds a transaction
// in any state, a label only a live one.
func (x *exchange) findUndecided(byID bool) (*txn, error) {
	db, err := x.cluster.database(x.Database)
	if err != nil {
		return nil, err
	}
	if byID {
		if t := x.cluster.txnByID(db, x.TxnID); t != nil {
			return t, nil
		}
		return nil, fmt.Errorf("transaction [%d] not found", x.TxnID)
	}
	switch t := db.labels[x.Label]; {
	case t == nil:
		return nil, fmt.Errorf("transaction not found, label=%s", x.Label)
	case !t.live():
		return nil, fmt.Errorf("running transaction not found, label=%s", x.Label)
	default:
		return t, nil
	}
}
