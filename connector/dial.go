package connector

import (
	"context"
	"net"
	"sync"
)

// dialError is a failure to connect, before which nothing was sent.
type dialError struct{ error }

func (c *Config) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.dialTimeout())
	defer cancel()
	conn, err := c.Dial(ctx, network, address)
	if err != nil {
		return nil, &dialError{err}
	}
	return conn, nil
}

func (c *Config) dialHTTP(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	asked := make(chan struct{})
	return askingFirst{conn, asked, sync.OnceFunc(func() { close(asked) })}, nil
}

// askingFirst reads nothing until it has been written to. A MySQL port greets
// unasked, and net/http logs a greeting that outruns the request and fails
// without saying why. Held back, it is a malformed reply, which we can explain.
type askingFirst struct {
	net.Conn
	asked   <-chan struct{}
	release func()
}

func (c askingFirst) Read(p []byte) (int, error) {
	<-c.asked
	return c.Conn.Read(p)
}

func (c askingFirst) Write(p []byte) (int, error) {
	c.release()
	return c.Conn.Write(p)
}

func (c askingFirst) Close() error {
	defer c.release()
	return c.Conn.Close()
}
