package doristest

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// The MySQL protocol frames each message as packets: a 24-bit length, a
// sequence number that starts afresh with each command, and the payload. A
// packet of the greatest length is continued by the next.
const (
	maxPacket  = 1<<24 - 1
	maxMessage = 1 << 30

	mysqlVersion = "5.7.99"
	authPlugin   = "mysql_native_password"
	charsetUTF8  = 33

	clientLongFlag         = 1 << 2
	clientConnectWithDB    = 1 << 3
	clientLocalFiles       = 1 << 7
	clientProtocol41       = 1 << 9
	clientSSL              = 1 << 11
	clientSecureConnection = 1 << 15
	clientPluginAuth       = 1 << 19

	comQuit            = 0x01
	comInitDB          = 0x02
	comQuery           = 0x03
	comPing            = 0x0e
	comStmtPrepare     = 0x16
	comResetConnection = 0x1f

	markOK   = 0x00
	markNull = 0xfb
	markEOF  = 0xfe
	markErr  = 0xff
)

type mysqlConn struct {
	*session
	conn     net.Conn
	in       *bufio.Reader
	out      *bufio.Writer // its first error sticks, and ends the next receive
	sequence byte
	message  bytes.Buffer
}

func (n *Node) serveMySQL(conn net.Conn) {
	m := &mysqlConn{session: n.cluster.newSession(n), conn: conn, in: bufio.NewReader(conn), out: bufio.NewWriter(conn)}
	defer m.end()
	defer m.out.Flush()
	err := n.cluster.locked(func() error { return (&request{cluster: n.cluster, node: n}).pass(BeforeLogin) })
	if err == nil {
		err = m.handshake()
	}
	if !m.reply(outcome{}, err) || err != nil {
		return
	}
	for {
		message, err := m.receive()
		if err != nil || len(message) == 0 || message[0] == comQuit {
			sever(conn)
			return
		}
		if !m.reply(m.execute(message[0], string(message[1:]))) {
			return
		}
	}
}

func (m *mysqlConn) execute(command byte, argument string) (outcome, error) {
	switch command {
	case comQuery:
		return m.run(argument)
	case comInitDB:
		return outcome{}, m.cluster.locked(func() error { return m.use(argument) })
	case comResetConnection:
		m.end()
		m.settings = m.cluster.newSession(m.node).settings
	case comPing:
	case comStmtPrepare:
		err := hazard("prepared statements work only in part in Doris, and differently in each release: send SQL text without arguments")
		m.cluster.violations.note(err)
		return outcome{}, err
	default:
		return outcome{}, &sqlError{1047, "08S01", unsupported("the MySQL command %#02x", command).Error()}
	}
	return outcome{}, nil
}

func (m *mysqlConn) handshake() error {
	const connectionID = 1
	var capabilities uint32 = clientLongFlag | clientConnectWithDB | clientLocalFiles | clientProtocol41 |
		clientSecureConnection | clientPluginAuth
	if m.cluster.tls != nil {
		capabilities |= clientSSL
	}
	salt := rand.Text()[:20]
	greeting := le.AppendUint32([]byte("\x0a"+mysqlVersion+"\x00"), connectionID)
	greeting = le.AppendUint16(append(greeting, salt[:8]+"\x00"...), uint16(capabilities))
	greeting = le.AppendUint16(append(greeting, charsetUTF8, 0, 0), uint16(capabilities>>16))
	greeting = append(append(greeting, byte(len(salt)+1)), make([]byte, 10)...)
	m.send(append(greeting, salt[8:]+"\x00"+authPlugin+"\x00"...))

	message, err := m.receive()
	if err == nil && m.cluster.tls != nil {
		if (&cursor{rest: message}).uint(4)&clientSSL == 0 {
			return &sqlError{3159, "HY000", "Connections using insecure transport are prohibited"}
		}
		secure := tls.Server(readAhead{m.conn, m.in}, m.cluster.tls)
		m.in = bufio.NewReader(secure)
		m.out.Reset(secure)
		message, err = m.receive()
	}
	if err != nil {
		return err
	}
	c := cursor{rest: message}
	terminated := func() string {
		text, rest, _ := bytes.Cut(c.rest, []byte{0})
		c.rest = rest
		return string(text)
	}
	flags := c.uint(4)
	c.take(4 + 1 + 23) // the largest packet, the character set and a filler
	user, proof, db := terminated(), c.take(c.uint(1)), ""
	if c.short || flags&clientProtocol41 == 0 {
		return unsupported("this handshake: it takes protocol 4.1")
	}
	if flags&clientConnectWithDB != 0 {
		db = terminated()
	}
	if flags&clientPluginAuth != 0 && terminated() != authPlugin {
		m.send(append([]byte{markEOF}, authPlugin+"\x00"+salt+"\x00"...))
		if proof, err = m.receive(); err != nil {
			return err
		}
	}
	if user != m.cluster.opts.User || !bytes.Equal(proof, scramble(m.cluster.opts.Password, salt)) {
		return &sqlError{1045, "28000", accessDenied(user, len(proof) > 0)}
	}
	if db != "" {
		_, err = m.execute(comInitDB, db)
	}
	return err
}

// readAhead is a connection some of whose input may be in a buffer already.
type readAhead struct {
	net.Conn
	buffered io.Reader
}

func (r readAhead) Read(p []byte) (int, error) { return r.buffered.Read(p) }

// scramble returns what a client that knows the password answers to the salt.
func scramble(password, salt string) []byte {
	if password == "" {
		return nil
	}
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	mask := sha1.Sum(append([]byte(salt), twice[:]...))
	subtle.XORBytes(once[:], once[:], mask[:])
	return once[:]
}

// receive flushes what was sent and reads one message, which lasts until the next.
func (m *mysqlConn) receive() ([]byte, error) {
	if err := m.out.Flush(); err != nil {
		return nil, err
	}
	message := &m.message
	message.Reset()
	for message.Len() <= maxMessage {
		var header [4]byte
		if _, err := io.ReadFull(m.in, header[:]); err != nil {
			return nil, err
		}
		size := int64(le.Uint32(header[:]) & maxPacket)
		m.sequence = header[3] + 1
		if _, err := io.CopyN(message, m.in, size); err != nil || size < maxPacket {
			return message.Bytes(), err
		}
	}
	return nil, unsupported("messages over %d bytes", maxMessage)
}

func (m *mysqlConn) send(message []byte) {
	for size := maxPacket; size == maxPacket; message = message[size:] {
		size = min(len(message), maxPacket)
		_, _ = m.out.Write(le.AppendUint32(nil, uint32(m.sequence)<<24|uint32(size)))
		_, _ = m.out.Write(message[:size])
		m.sequence++
	}
}

// reply reports whether the connection stays open.
func (m *mysqlConn) reply(out outcome, err error) bool {
	switch fault, struck := faultOf(err); {
	case fault.Stall:
		_, _ = io.Copy(io.Discard, m.in)
		return false
	case struck && fault.Message == "":
		return false
	case err != nil:
		e, ok := errors.AsType[*sqlError](err)
		if !ok {
			e = &sqlError{code: 1105, state: "HY000"}
		}
		m.send(append(le.AppendUint16([]byte{markErr}, e.code), "#"+e.state+detailPrefix+err.Error()...))
	case out.Columns == nil:
		const lastInsertID, status = 0, 0
		ok := append(appendLength([]byte{markOK}, out.affected), lastInsertID)
		ok = le.AppendUint16(le.AppendUint16(ok, status), uint16(min(out.warnings, 0xffff)))
		if out.info != "" {
			ok = appendText(ok, out.info)
		}
		m.send(ok)
	default:
		m.sendRows(out)
	}
	return true
}

func (m *mysqlConn) sendRows(out outcome) {
	eof := []byte{markEOF, 0, 0, 0, 0}
	m.send(appendLength(nil, len(out.Columns)))
	for i, name := range out.Columns {
		t := dataType{kind: kindVarchar}
		if out.types != nil {
			t = out.types[i]
		}
		var field []byte
		for _, text := range []string{"def", "", "", "", name, name} { // catalog, database, table twice, name twice
			field = appendText(field, text)
		}
		const fixedFields = 12
		code, width, decimals := t.mysqlField()
		field = le.AppendUint32(append(field, fixedFields, charsetUTF8, 0), width)
		m.send(append(field, code, 0, 0, decimals, 0, 0))
	}
	m.send(eof)
	var message []byte
	for _, row := range out.Rows {
		message = message[:0]
		for _, cell := range row {
			if text, ok := cell.(string); ok {
				message = appendText(message, text)
			} else {
				message = append(message, markNull)
			}
		}
		m.send(message)
	}
	m.send(eof)
}

// mysqlField returns the type's code, display width and decimals in the
// protocol. LARGEINT goes as a string.
func (t dataType) mysqlField() (code byte, width uint32, decimals byte) {
	const floating = 31
	switch t.kind {
	case kindBoolean:
		return 1, 1, 0
	case kindTinyInt:
		return 1, 4, 0
	case kindSmallInt:
		return 2, 6, 0
	case kindInt:
		return 3, 11, 0
	case kindFloat:
		return 4, 12, floating
	case kindDouble:
		return 5, 22, floating
	case kindBigInt:
		return 8, 20, 0
	case kindDate:
		return 10, 10, 0
	case kindDateTime:
		return 12, 19, byte(t.scale)
	case kindDecimal:
		return 246, uint32(t.size + 1 + min(t.scale, 1)), byte(t.scale) // a sign and a point
	case kindString:
		return 252, 255, 0
	}
	return 254, 255, 0
}

// appendLength appends the protocol's variable-length integer.
func appendLength(b []byte, n int) []byte {
	switch {
	case n < markNull:
		return append(b, byte(n))
	case n < 1<<16:
		return le.AppendUint16(append(b, 0xfc), uint16(n))
	case n < 1<<24:
		return le.AppendUint32(b, uint32(n)<<8|0xfd)
	}
	return le.AppendUint64(append(b, 0xfe), uint64(n))
}

func appendText(b []byte, text string) []byte { return append(appendLength(b, len(text)), text...) }
