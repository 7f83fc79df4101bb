package doris

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"regexp"
	"testing"

	"github.com/doris-etl/doris-etl/connector"
	"github.com/doris-etl/doris-etl/connector/doristest"
)

// refuse leaves the fixture with MySQL alone, behind a relay that answers the
// statements matching a pattern with an error, and passes on the others.
func (f *fixture) refuse(pattern, message string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { listener.Close() })
	behind, refused := f.config.MySQL[0], regexp.MustCompile(pattern)
	f.config.HTTP, f.config.MySQL = nil, []string{listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, behind, refused, message)
		}
	}()
}

// A packet is a length in 3 bytes, a sequence number and a payload.
func relay(client net.Conn, address string, refused *regexp.Regexp, message string) {
	const header, query, error1105 = 4, 3, "\xff\x51\x04#HY000"
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	for {
		packet := make([]byte, header)
		if _, err := io.ReadFull(client, packet); err != nil {
			return
		}
		packet = append(packet, make([]byte, binary.LittleEndian.Uint32(packet)&0xffffff)...)
		if _, err := io.ReadFull(client, packet[header:]); err != nil {
			return
		}
		to := server
		if packet[3] == 0 && packet[header] == query && refused.Match(packet[header+1:]) {
			reply := error1105 + "errCode = 2, detailMessage = " + message
			to, packet = client, append(binary.LittleEndian.AppendUint32(nil, 1<<24|uint32(len(reply))), reply...)
		}
		if _, err := to.Write(packet); err != nil {
			return
		}
	}
}

const needsAdmin = "Access denied; you need (at least one of) the (ADMIN) privilege(s) for this operation"

func TestUserWhoCannotSeeLabels(t *testing.T) {
	t.Run("one statement", func(t *testing.T) {
		f := sequence(t, 5)
		f.wantRun(stream, 5, 0)
		f.refuse("^SHOW TRANSACTION", needsAdmin)
		f.wantRun(mysql, 0, 5)

		f.target.Identity = []byte("another job")
		f.Inject(doristest.Fault{At: doristest.AfterCommit})
		f.wantRun(mysql, 5, 0)
		f.target.Reload = true
		f.wantFailure(mysql, "add --http")
		f.wantCopies(2)
	})
	t.Run("several", func(t *testing.T) {
		f := sequence(t, many)
		f.refuse("^SHOW TRANSACTION", needsAdmin)
		f.wantFailure(mysql, "cannot tell what earlier runs loaded into db.t; add --http")
		f.want("SELECT count(*) FROM db.t", []any{"0"})
	})
	t.Run("several, but a repeat is harmless", func(t *testing.T) {
		f := newFixture(t, "(k INT, users BITMAP BITMAP_UNION) AGGREGATE KEY(k)")
		keys := sequence(t, statementRows+1)
		f.target.Columns, f.rows = keys.target.Columns, keys.rows
		f.refuse("^SHOW TRANSACTION", needsAdmin)
		f.wantRun(mysql, statementRows+1, 0)
		f.wantCopies(1)
	})
	t.Run("a used label of unknown state", func(t *testing.T) {
		f := sequence(t, 5)
		f.refuse("^SHOW TRANSACTION", needsAdmin)
		f.refuse("^INSERT", "begin transaction failed. Label [l] has already been used, relate to txn [7]")
		if _, err := f.run(mysql); !errors.Is(err, connector.ErrInDoubt) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLaterLabelVouchesForForgottenOnes(t *testing.T) {
	f := sequence(t, many)
	direct := f.config
	f.refuse("^INSERT .*_last`", "Insert has filtered data in strict mode")
	f.wantFailure(mysql, "filtered data", "The first 20000 of 20005 rows are in the table")

	f.config = direct
	f.refuse("^(SHOW TRANSACTION|INSERT) .*_g0_1['`]", "transaction with label l does not exist")
	f.wantRun(mysql, 5, 2*statementRows)
	f.wantCopies(1)
}

func TestSessionSettings(t *testing.T) {
	f := sequence(t, 1)
	f.refuse("^SET group_commit", "Unknown system variable 'group_commit'")
	f.wantRun(mysql, 1, 0)
	f.refuse("^SET enable_insert_strict", "not allowed here")
	f.wantFailure(mysql, "says: not allowed here")
}
