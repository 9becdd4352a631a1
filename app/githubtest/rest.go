package githubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const docsURL = "https://docs.github.com/rest"

// obj is a JSON object on the wire.
type obj = map[string]any

type reply struct {
	status  int
	body    any
	limited bool
}

func ok(body any) *reply      { return &reply{status: http.StatusOK, body: body} }
func created(body any) *reply { return &reply{status: http.StatusCreated, body: body} }

func failure(status int, message string) *reply {
	return &reply{status: status, body: obj{"message": message, "documentation_url": docsURL, "status": strconv.Itoa(status)}}
}

func notFound() *reply { return failure(http.StatusNotFound, "Not Found") }

const inaccessible = "Resource not accessible by integration"

// invalid is GitHub's usual 422, which gives the cause in a list.
func invalid(resource, message string) *reply {
	r := failure(http.StatusUnprocessableEntity, "Validation Failed")
	r.body.(obj)["errors"] = []obj{{"resource": resource, "code": "custom", "message": message}}
	return r
}

// request is a REST request, with what its path names.
type request struct {
	*Server
	r      *http.Request
	header http.Header // of the response
	body   []byte
	who    *caller
	repo   *Repo
	issue  *Issue
}

func (q *request) param(name string) string { return q.r.PathValue(name) }
func (q *request) query(name string) string { return q.r.URL.Query().Get(name) }

func (q *request) id(name string) int64 {
	id, _ := strconv.ParseInt(q.param(name), 10, 64) // the route matched digits
	return id
}

// input reads the body. What is wrong with it is for the contract to say.
func input[T any](q *request) (in T) {
	_ = json.Unmarshal(q.body, &in)
	return in
}

func (s *Server) serveREST(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // one that was cut short is not JSON
	route, found := findRoute(r)
	if !found {
		defer s.serve()()
		s.violate(r.Method+" "+r.URL.Path, errors.New("the stand-in has no such route"))
		s.respond(w, "", notFound())
		return
	}
	name := strings.ReplaceAll(route.pattern, "...}", "}")
	fault := s.interfere(name)
	defer s.serve()()
	var answer *reply
	if fault.Status == 0 || fault.After {
		answer = s.dispatch(name, route, &request{Server: s, r: r, header: w.Header(), body: body})
	}
	if fault.Status != 0 {
		answer = failure(fault.Status, http.StatusText(fault.Status))
	}
	s.respond(w, name, answer)
}

func (s *Server) dispatch(name string, route route, q *request) *reply {
	if s.contract != nil {
		if err := s.contract.Request(name, q.r.URL.Query(), q.body); err != nil {
			s.violate("the request "+name, err)
			return failure(http.StatusUnprocessableEntity, "Invalid request.\n\n"+err.Error())
		}
	}
	if refusal := s.admit(route, q); refusal != nil {
		return refusal
	}
	if number := q.id("issue_number") + q.id("pull_number"); q.param("issue_number")+q.param("pull_number") != "" {
		q.issue = q.repo.issue(int(number))
		if q.issue == nil || q.param("pull_number") != "" && q.issue.pull == nil {
			return notFound()
		}
	}
	return route.handle(q)
}

// admit checks who asks, the rate limits and the permission, in that order.
func (s *Server) admit(route route, q *request) *reply {
	_, token, _ := strings.Cut(q.r.Header.Get("Authorization"), " ")
	if q.param("repo") != "" {
		q.repo = s.repos[strings.ToLower(q.param("owner")+"/"+q.param("repo"))]
	}
	switch route.needs {
	case nothing:
		return nil
	case appJWT:
		if err := s.checkJWT(token); err != nil {
			return failure(http.StatusUnauthorized, "A JSON web token could not be decoded: "+err.Error())
		}
		return nil
	}
	if q.who = s.authenticate(token); q.who == nil {
		return failure(http.StatusUnauthorized, "Bad credentials")
	}
	if !s.spend(q.header, Core) {
		refusal := failure(http.StatusForbidden, "API rate limit exceeded for "+q.who.login+".")
		refusal.limited = true
		return refusal
	}
	if q.r.Method != http.MethodGet {
		if refusal := s.throttle(q.header); refusal != nil {
			return refusal
		}
	}
	switch {
	case route.needs == anyToken:
	case q.repo == nil || !q.who.can(q.repo, readMetadata):
		return notFound()
	case !q.who.can(q.repo, route.needs):
		return failure(http.StatusForbidden, inaccessible)
	}
	return nil
}

// respond checks the answer against the contract if route is a REST one.
func (s *Server) respond(w http.ResponseWriter, route string, answer *reply) {
	s.calls = append(s.calls, Call{route, answer.status, answer.limited, time.Now()})
	if answer.body == nil {
		w.WriteHeader(answer.status)
		return
	}
	body := must(json.Marshal(answer.body))
	if s.contract != nil && strings.Contains(route, " /") {
		var err error
		if body, err = s.contract.Response(route, answer.status, body); err != nil {
			s.violate(fmt.Sprintf("the answer %d to %s", answer.status, route), err)
		}
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(answer.status)
	_, _ = w.Write(body)
}

// page renders the part of a list that the request asks for, and links to the rest.
func page[T any](q *request, items []T, render func(T) obj) []obj {
	size, number := q.pageSize(), 1
	if n, _ := strconv.Atoi(q.query("page")); n > 0 {
		number = n
	}
	if last := (len(items) + size - 1) / size; number < last {
		q.header.Set("Link", q.link("next", "page", number+1)+", "+q.link("last", "page", last))
	}
	return convert(items[min((number-1)*size, len(items)):min(number*size, len(items))], render)
}

func (q *request) pageSize() int {
	if n, _ := strconv.Atoi(q.query("per_page")); n > 0 {
		return min(n, 100)
	}
	return 30
}

func (q *request) link(rel, parameter string, value any) string {
	query := q.r.URL.Query()
	query.Set(parameter, fmt.Sprint(value))
	return fmt.Sprintf("<%s%s?%s>; rel=%q", q.APIURL, q.r.URL.EscapedPath(), query.Encode(), rel)
}
