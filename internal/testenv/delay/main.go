// Command delay is a TCP proxy that makes a near server seem far, for timings:
//
//	delay LISTEN SERVER DURATION
//
// What a client sends reaches the server that much later, so each request takes
// that much longer.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"time"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: delay LISTEN SERVER DURATION")
	}
	delay, err := time.ParseDuration(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	for err == nil {
		var client net.Conn
		if client, err = listener.Accept(); err == nil {
			go relay(client, os.Args[2], delay)
		}
	}
	log.Fatal(err)
}

type packet struct {
	due   time.Time
	bytes []byte
}

func relay(client net.Conn, address string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		log.Print(err)
		return
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 64<<10); ; {
			n, err := client.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- packet{time.Now().Add(delay), append([]byte(nil), buffer[:n]...)}
		}
	}()
	go func() {
		defer server.Close()
		for p := range inFlight {
			time.Sleep(time.Until(p.due))
			_, _ = server.Write(p.bytes) // the copy below ends if this fails
		}
	}()
	_, _ = io.Copy(client, server)
}
