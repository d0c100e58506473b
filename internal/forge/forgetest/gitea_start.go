package forgetest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"code.gitea.io/sdk/gitea"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
)

// GiteaOptions are the ways in which instances differ.
type GiteaOptions struct {
	SubPath       string // such as "/code"
	RequireSignIn bool   // even to read
	// Organization makes an organization own the repository. Writer and the token's user are then in a team that may write.
	Organization bool
}

// giteaSettings takes the folder, the web address and RequireSignIn. It turns off all that is slow to start or uses the network.
const giteaSettings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[1]s
[server]
PROTOCOL = http+unix
HTTP_ADDR = %[1]s/socket
ROOT_URL = %[2]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[service]
REQUIRE_SIGNIN_VIEW = %[3]t
[api]
MAX_RESPONSE_ITEMS = 3
[repository]
DEFAULT_BRANCH = main
[repository.signing]
SIGNING_KEY = none
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[packages]
ENABLED = false
[cron.update_checker]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
`

// Gitea starts a real Gitea.
func Gitea(t testing.TB) *Server {
	t.Helper()
	return GiteaWith(t, GiteaOptions{})
}

// GiteaWith is Gitea with options.
func GiteaWith(t testing.TB, o GiteaOptions) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("runs Gitea, which takes seconds to start")
	}
	program := installed(t, "bin/gitea", "Gitea")
	dir, err := os.MkdirTemp("", "flow-gitea") //nolint:usetesting // the test's own folder can be too long for a socket's path
	testkit.OK(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })

	s := &Server{t: t}
	var token atomic.Value
	proxy := http.StripPrefix(o.SubPath, proxyTo(t, filepath.Join(dir, "socket")))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, sent, _ := strings.Cut(r.Header.Get("Authorization"), " "); sent == token.Load() {
			s.requests.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	g := &giteaServer{t: t, url: front.URL + o.SubPath, owner: owner, http: front.Client()}
	settings := testkit.Write(t, dir, "app.ini", fmt.Sprintf(giteaSettings, dir, g.url, o.RequireSignIn))
	command := func(args ...string) *exec.Cmd {
		c := exec.Command(program, append([]string{"--config", settings}, args...)...)
		c.Dir, c.Env = dir, append(gitEnviron(dir), "USER=gitea", "GOGC=400")
		return c
	}
	serveGitea(t, command("web"), filepath.Join(dir, "socket"))
	out, err := command("admin", "user", "create", "--admin", "--username", owner, "--password", password, "--email", owner+"@example.com").CombinedOutput()
	if err != nil {
		t.Fatalf("creating Gitea's first user: %v: %s", err, out)
	}
	secret := g.populate(o.Organization)
	token.Store(secret)
	s.backend, s.Env = g, []string{"GITEA_TOKEN=" + secret}
	s.setRemote(g.url + "/" + g.owner + "/" + repository + ".git")
	return s
}

// proxyTo forwards to a Unix socket. So Gitea needs no port of its own, and requests can be counted.
func proxyTo(t testing.TB, socket string) http.Handler {
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	t.Cleanup(transport.CloseIdleConnections)
	return &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host
	}}
}

// serveGitea returns once Gitea listens.
func serveGitea(t testing.TB, web *exec.Cmd, socket string) {
	output := text.NewBuffer(8 << 10)
	web.Stdout, web.Stderr = output, output
	testkit.OK(t, web.Start())
	ended := make(chan struct{})
	go func() {
		_ = web.Wait() // its error only reports the signal
		close(ended)
	}()
	t.Cleanup(func() {
		_ = web.Process.Kill() // it may have ended
		<-ended
		if t.Failed() {
			t.Logf("Gitea said:\n%s", output)
		}
	})
	testkit.Eventually(t, "Gitea listens", func() bool {
		select {
		case <-ended:
			t.Fatal("Gitea ended as it started")
		default:
		}
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	})
}

// populate makes the users and the repository, and returns the token.
func (g *giteaServer) populate(organization bool) string {
	admin := g.as(owner)
	for _, name := range []string{bot, string(Writer), string(Outsider)} {
		g.must(admin.AdminCreateUser(gitea.CreateUserOption{Username: name, Email: name + "@example.com", Password: password, MustChangePassword: new(false)}))
	}
	options := gitea.CreateRepoOption{Name: repository, DefaultBranch: "main"}
	scopes := []gitea.AccessTokenScope{"write:repository", "read:issue"}
	if organization {
		g.owner = "company"
		g.must(admin.CreateOrg(gitea.CreateOrgOption{Name: g.owner, Visibility: gitea.VisibleTypePublic}))
		g.must(admin.CreateOrgRepo(g.owner, options))
		g.writers = g.addTeam("writers", gitea.AccessModeWrite, bot, Writer)
		scopes = append(scopes, "read:organization")
	} else {
		g.must(admin.CreateRepo(options))
		for _, name := range []string{bot, string(Writer)} {
			g.done(admin.AddCollaborator(owner, repository, name, gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeWrite)}))
		}
	}
	token, _, err := g.as(bot).CreateAccessToken(gitea.CreateAccessTokenOption{Name: "test", Scopes: scopes})
	testkit.OK(g.t, err)
	return token.Token
}
