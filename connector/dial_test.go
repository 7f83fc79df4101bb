package connector

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// net/http starts to read at once, and closes a connection whose request was cancelled.
func TestClosingAnUnusedConnectionEndsItsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, _ := net.Pipe()
		config := Config{Timeout: time.Second, Dial: func(context.Context, string, string) (net.Conn, error) { return ours, nil }}
		conn, err := config.dialHTTP(t.Context(), "tcp", "fe:8030")
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(time.Second, func() { _ = conn.Close() })
		if _, err := io.ReadAll(conn); err == nil {
			t.Error("reading a closed connection gave no error")
		}
	})
}
