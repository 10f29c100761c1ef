package salttest

import (
	"fmt"
	"net"
	"os"
)

// StartAPI starts a salt-api whose /hook asks for no token, and returns its URL.
func (m *Master) StartAPI() string {
	m.t.Helper()
	dir, err := os.MkdirTemp(m.Dir, "api")
	m.must(err)
	api := &node{Dir: dir, Line: m.Line, t: m.t}
	m.t.Cleanup(api.cleanUp)
	port := m.freePorts()
	api.writeConfig("master", map[string]any{
		"include":       []string{m.Config},
		"rest_cherrypy": map[string]any{"host": "127.0.0.1", "port": port, "disable_ssl": true, "webhook_disable_auth": true},
	}, "")
	api.launch("salt-api")
	address := fmt.Sprintf("127.0.0.1:%d", port)
	api.await(func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://" + address
}
