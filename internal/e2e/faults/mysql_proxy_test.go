package faults

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
)

// quitPacket is COM_QUIT. The server closes the connection once it has executed all earlier statements.
const quitPacket = "\x01\x00\x00\x00\x01"

// proxy is a TCP proxy for MySQL that inspects statements in order to intercept one COMMIT.
type proxy struct {
	dsn           string
	t             testing.TB
	breakpoint    atomic.Pointer[breakpoint]
	deadlockCount atomic.Int64
	rewriter      atomic.Pointer[func(query string) string]
}

func startProxy(t testing.TB, dsn string) *proxy {
	config, err := mysql.ParseDSN(dsn)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	upstream := config.Addr
	config.Addr = listener.Addr().String()
	p := &proxy{dsn: config.FormatDSN(), t: t}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relayConnection(client, upstream)
		}
	}()
	return p
}

// blockCommit delays the COMMIT of the next transaction that contains text until the barrier is released. The
// transaction keeps its locks meanwhile.
func (p *proxy) blockCommit(text string) *barrier { return p.setBreakpoint(text, false) }

// dropCommitResponse forwards the COMMIT of the next transaction that contains text, and discards the response. The
// connection closes when the barrier is released.
func (p *proxy) dropCommitResponse(text string) *barrier { return p.setBreakpoint(text, true) }

// rewriteQueries makes the server run rewrite(query) in place of each query.
func (p *proxy) rewriteQueries(rewrite func(query string) string) { p.rewriter.Store(&rewrite) }

func (p *proxy) setBreakpoint(text string, dropsResponse bool) *barrier {
	next := &breakpoint{barrier: newBarrier(p.t), text: []byte(text), dropsResponse: dropsResponse}
	p.breakpoint.Store(next)
	return next.barrier
}

func (p *proxy) relayConnection(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	var droppedResponse atomic.Pointer[breakpoint]
	go func() {
		defer server.Close()
		p.relayStatements(server, client, &droppedResponse)
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := server.Read(buffer)
		if hitBreakpoint := droppedResponse.Load(); hitBreakpoint != nil {
			_, _ = io.Copy(io.Discard, server)
			hitBreakpoint.waitForRelease()
			return
		}
		p.deadlockCount.Add(int64(bytes.Count(buffer[:n], []byte("Deadlock found"))))
		if _, writeErr := client.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

func (p *proxy) relayStatements(server io.Writer, client io.Reader, droppedResponse *atomic.Pointer[breakpoint]) {
	var marked *breakpoint
	for {
		packet, err := readPacket(client)
		if err != nil {
			return
		}
		if query, isQuery := parseQuery(packet.Bytes()); isQuery && p.rewriter.Load() != nil {
			packet = encodeQuery((*p.rewriter.Load())(query))
		}
		// One query can hold several statements, from a transaction's start to its COMMIT.
		query := packet.Bytes()[4:]
		activeBreakpoint := p.breakpoint.Load()
		if bytes.HasPrefix(query, []byte("\x03BEGIN")) || bytes.HasPrefix(query, []byte("\x03START")) {
			marked = nil
		}
		if activeBreakpoint != nil && bytes.Contains(query, activeBreakpoint.text) {
			marked = activeBreakpoint
		}
		switch {
		case marked == nil || !bytes.HasSuffix(query, []byte("COMMIT")) || !p.breakpoint.CompareAndSwap(marked, nil):
		case marked.dropsResponse:
			droppedResponse.Store(marked)
			packet.WriteString(quitPacket)
		default:
			marked.waitForRelease()
		}
		if _, err := packet.WriteTo(server); err != nil {
			return
		}
	}
}

// readPacket returns one packet: three bytes of length, a sequence number and the payload.
func readPacket(from io.Reader) (*bytes.Buffer, error) {
	header := make([]byte, 4)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	payloadLength := int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16
	packet := bytes.NewBuffer(header)
	_, err := io.CopyN(packet, from, payloadLength)
	return packet, err
}

// parseQuery returns the text of a COM_QUERY packet, which has sequence number 0 and command byte 3.
func parseQuery(packet []byte) (query string, isQuery bool) {
	return strings.CutPrefix(string(packet[3:]), "\x00\x03")
}

func encodeQuery(query string) *bytes.Buffer {
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(query)+1))
	return bytes.NewBuffer(append(header, "\x03"+query...))
}
