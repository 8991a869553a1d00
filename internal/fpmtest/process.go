package fpmtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// Process is a server that can be killed and started again. Its output goes to a file, through a pipe.
type Process struct {
	*exec.Cmd
	Log     string
	command func() *exec.Cmd
}

// Begin starts the process.
func (p *Process) Begin() {
	log := synthetic.Must(os.OpenFile(p.Log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	p.Cmd = p.command()
	p.Stderr, p.WaitDelay = struct{ io.Writer }{log}, time.Second
	synthetic.Must(0, p.Start())
}

// Kill is kill -9.
func (p *Process) Kill() {
	if p.Cmd != nil {
		_ = p.Process.Kill()
		_ = p.Wait()
	}
}

// FreeAddress is a loopback address that was free a moment ago. It lies below the ports of outgoing connections, so
// that none takes it while its server is down.
func FreeAddress() string {
	for {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+(int64(os.Getpid())*97+nextPort.Add(1))%18000)); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
}

var nextPort atomic.Int64

// Proxy forwards TCP on loopback, and can fail as a network does.
type Proxy struct {
	net.Listener
	// Cut drops everything. Deaf drops what the far end answers.
	Cut, Deaf atomic.Bool
	// Budget, if above 0, is the bytes that pass before the proxy cuts itself. Passed counts them.
	Budget, Passed atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

// NewProxy forwards to an address until it is closed.
func NewProxy(target string) *Proxy {
	p := &Proxy{Listener: synthetic.Must(net.Listen("tcp", FreeAddress()))}
	go func() {
		for near, err := p.Accept(); err == nil; near, err = p.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil || p.isSpent() {
				_ = near.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, near, far)
			p.mu.Unlock()
			go p.forward(far, near, false)
			go p.forward(near, far, true)
		}
	}()
	return p
}

func (p *Proxy) isSpent() bool { return p.Budget.Load() > 0 && p.Passed.Load() > p.Budget.Load() }

func (p *Proxy) forward(to, from net.Conn, answers bool) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 64<<10); !p.isSpent(); {
		n, err := from.Read(buffer)
		p.Passed.Add(int64(n))
		isDropped := p.Cut.Load() || (answers && p.Deaf.Load())
		if err == nil && !isDropped {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// Heal ends the faults, and the connections that they have spoilt.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
	p.Cut.Store(false)
	p.Deaf.Store(false)
	p.Budget.Store(0)
	p.Passed.Store(0)
}

// Certificate writes a self-signed certificate for loopback, and its key.
func Certificate(dir string) (certificate, key string) {
	private := synthetic.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate, key = filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	for path, block := range map[string]*pem.Block{
		certificate: {Type: "CERTIFICATE", Bytes: synthetic.Must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))},
		key:         {Type: "PRIVATE KEY", Bytes: synthetic.Must(x509.MarshalPKCS8PrivateKey(private))},
	} {
		synthetic.Must(0, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	}
	return certificate, key
}
