// Package githubtest is a stand-in for GitHub: its REST and GraphQL APIs, its
// webhooks, the pages that create and install an App, and real git over HTTP.
// It serves tests, benchmarks and the demo, and is never in the shipped binary.
//
// The methods of [Repo], [Issue] and [Pull] do what people do on GitHub, send
// the webhooks for it before they return, and show what a client has done. As
// in httptest, they panic if a scene cannot be set up.
//
// A stand-in that only agrees with one client proves little, so with
// [Options.Contract] all traffic is checked against GitHub's own descriptions.
package githubtest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"poing/app/githubtest/contract"
)

// The people of a scene. Any other login is a stranger too, and one that ends
// in "[bot]" is another App.
const (
	Owner      = "acme"       // the organisation that owns the App
	Maintainer = "maintainer" // may write to each repository but forks
	Stranger   = "stranger"
)

// Options configures a Server.
type Options struct {
	// Dir is an empty folder for the git repositories.
	Dir string
	// Contract is the folder of GitHub's descriptions; empty checks nothing.
	Contract string
	// Enterprise serves the APIs where GitHub Enterprise Server does.
	Enterprise bool
}

// Server is a running stand-in, with one App.
type Server struct {
	URL        string // of the pages and of git
	APIURL     string
	GraphQLURL string

	dir      string
	domain   string // of noreply addresses
	contract *contract.Contract
	http     *httptest.Server
	sending  sync.WaitGroup

	mu            sync.Mutex
	changed       chan struct{} // closed and replaced at each change
	lastID        int64
	skew          time.Duration
	users         map[string]int64
	app           App
	registrations map[string]App // by the manifest flow's code
	installations map[string]*installation
	tokens        map[string]*caller
	minted        []Grant
	tokenDelay    time.Duration
	repos         map[string]*Repo
	signed        map[string]bool // commits, by id
	uploads       []upload
	outbox        []Delivery
	deliveries    []Delivery
	traffic
}

// Start starts a server on loopback. The caller closes it.
func Start(options Options) *Server {
	s := &Server{
		dir:           options.Dir,
		domain:        "github.com",
		changed:       make(chan struct{}),
		lastID:        1 << 32, // real ids have outgrown 32 bits
		users:         map[string]int64{},
		registrations: map[string]App{},
		installations: map[string]*installation{},
		tokens:        map[string]*caller{},
		repos:         map[string]*Repo{},
		signed:        map[string]bool{},
		app:           defaultApp(),
	}
	if options.Contract != "" {
		s.contract = contract.In(options.Contract)
	}
	rest, graph := "", "/graphql"
	if options.Enterprise {
		rest, graph, s.domain = "/api/v3", "/api/graphql", "127.0.0.1"
	}
	mux := http.NewServeMux()
	mux.Handle(rest+"/", http.StripPrefix(rest, http.HandlerFunc(s.serveREST)))
	mux.HandleFunc("POST "+graph, s.serveGraphQL)
	mux.HandleFunc("GET /_logs/{job}", s.serveLog)
	mux.HandleFunc("GET /user-attachments/{kind}/{name...}", s.serveUpload)
	s.addPages(mux)
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, rest, ok := strings.Cut(r.URL.Path, ".git/"); ok && strings.Count(name, "/") == 2 {
			s.serveGit(w, r, name[1:], rest)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	s.URL = "http://" + s.http.Listener.Addr().String()
	s.APIURL, s.GraphQLURL = s.URL+rest, s.URL+graph
	s.http.Start()
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.http.Close()
	s.sending.Wait()
}

// Await returns when done, which is asked again after each change, holds.
func (s *Server) Await(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Tick moves the clock a second on. GitHub's times have no fractions, so it
// takes this to make what comes next strictly later. Edits do it themselves.
func (s *Server) Tick() {
	defer s.look()()
	s.skew += time.Second
}

// look holds the lock until the result is called.
func (s *Server) look() (done func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// act is look for a person's action, whose webhooks are sent at the end.
func (s *Server) act() (done func()) {
	s.mu.Lock()
	return func() { s.deliver(s.release()) }
}

// serve is act for a request, whose answer does not wait for the webhooks.
func (s *Server) serve() (done func()) {
	s.mu.Lock()
	return func() {
		if outbox := s.release(); len(outbox) > 0 {
			s.sending.Go(func() { s.deliver(outbox) })
		}
	}
}

func (s *Server) release() (outbox []Delivery) {
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
	outbox, s.outbox = s.outbox, nil
	return outbox
}

func (s *Server) now() time.Time { return time.Now().Add(s.skew).UTC().Truncate(time.Second) }

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

func nodeID(kind string, id int64) string { return fmt.Sprintf("%s_%x", kind, id) }

func must[T any](value T, err error) T {
	if err != nil {
		panic("githubtest: " + err.Error())
	}
	return value
}
