package daemon

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestARequestThatArrivesAsTheListenerClosesIsAnswered(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.OK(t, err)
	l := newListener(&http.Server{Handler: http.NotFoundHandler()}, socket)
	conn, err := net.Dial("tcp", socket.Addr().String())
	testkit.OK(t, err)
	defer conn.Close()
	testkit.Eventually(t, "the connection is accepted", func() (accepted bool) {
		l.fresh.Range(func(any, any) bool { accepted = true; return false })
		return accepted
	})
	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(l.close)
	l.serving.Wait()

	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	testkit.OK(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testkit.OK(t, err)
	defer response.Body.Close()
	testkit.Equal(t, response.StatusCode, http.StatusNotFound)
}
