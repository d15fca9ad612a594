package testenv

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// Server is a private server process on a loopback port.
type Server struct {
	Addr string

	directory  string
	command    []string
	checkReady func() error
	process    *exec.Cmd
	exited     chan struct{}
}

var portCounter atomic.Int64 //nolint:gochecknoglobals // Ports are shared by all tests of a process.

// FindFreeAddress returns a loopback address that nothing listens on. Its port is below the ephemeral range,
// so that an outgoing connection cannot take it while a server is starting or restarting. Each result is distinct
// from the earlier ones of this process, whose servers may not be listening yet.
func FindFreeAddress() (string, error) {
	const firstPort, portCount = 10_000, 22_000
	var err error
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+(int64(os.Getpid())*7919+portCounter.Add(1))%portCount)
		var listener net.Listener
		listener, err = net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func newServer() (server *Server, port string, err error) {
	addr, err := FindFreeAddress()
	if err != nil {
		return nil, "", err
	}
	_, port, _ = net.SplitHostPort(addr)
	dir, err := os.MkdirTemp("", "aftersave-test-")
	return &Server{Addr: addr, directory: dir}, port, err
}

// FindProgram finds the first of names on PATH, or in /usr/sbin, where Debian installs servers.
func FindProgram(names ...string) (string, error) {
	for _, name := range names {
		for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not installed", names[0])
}

// GetDirectory returns the server's data directory.
func (s *Server) GetDirectory() string { return s.directory }

// Start starts the server, or restarts it after Kill, and waits until it responds.
func (s *Server) Start() error {
	logPath := filepath.Join(s.directory, "server.log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(s.command[0], s.command[1:]...)
	exited := make(chan struct{})
	process.Stdout = log
	process.Stderr = log
	process.Dir = s.directory
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	s.exited = exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	for deadline := time.After(2 * time.Minute); ; {
		if err = s.checkReady(); err == nil {
			return nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
			s.Kill()
		}
		output, _ := os.ReadFile(logPath)
		return errors.Join(err, fmt.Errorf("%s did not start:\n%s", s.command[0], output))
	}
}

// Signal sends the process a signal, such as SIGSTOP.
func (s *Server) Signal(signal syscall.Signal) error { return s.process.Process.Signal(signal) }

// Kill sends SIGKILL, and keeps the server's data.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.exited
	}
}

// Close kills the server and removes its data.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.directory)
}

func (s *Server) startOrClose() (*Server, error) {
	if err := s.Start(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}
