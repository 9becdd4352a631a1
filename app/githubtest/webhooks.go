package githubtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// Delivery is one attempt to send an event.
type Delivery struct {
	ID         int64
	GUID       string // the same for each attempt
	Event      string
	Action     string
	Payload    []byte
	Status     int // 0 if there was no answer
	Redelivery bool

	at                       time.Time
	installation, repository int64
}

// Deliveries returns the attempts that have ended, oldest first.
func (s *Server) Deliveries() []Delivery {
	defer s.look()()
	return slices.Clone(s.deliveries)
}

// Redeliver sends an event again.
func (s *Server) Redeliver(d Delivery) {
	defer s.act()()
	d.Redelivery = true
	s.outbox = append(s.outbox, d)
}

// Sign returns the X-Hub-Signature-256 of a payload.
func Sign(secret string, payload []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// emit queues an event, if the App is installed on the repository and subscribes to it.
func (r *Repo) emit(event, action, sender string, fields func() obj) {
	installed := r.s.installations[r.Owner]
	implied := event == "check_suite" && r.s.app.Permissions["checks"] == "write"
	if installed == nil || !implied && !slices.Contains(r.s.app.Events, event) {
		return
	}
	r.s.queue(Delivery{Event: event, Action: action, installation: installed.id, repository: r.id}, with(fields(), obj{
		"repository":   r.json(),
		"sender":       r.s.userJSON(sender),
		"installation": obj{"id": installed.id, "node_id": nodeID("I", installed.id)},
	}))
}

func (s *Server) announce(action string, installed *installation) {
	s.queue(Delivery{Event: "installation", Action: action, installation: installed.id},
		obj{"installation": s.installationJSON(installed), "sender": s.userJSON(Maintainer)})
}

func (s *Server) queue(d Delivery, payload obj) {
	if d.Action != "" {
		payload["action"] = d.Action
	}
	d.GUID, d.Payload = uuid.NewString(), must(json.Marshal(payload))
	if s.contract != nil {
		var err error
		if d.Payload, err = s.contract.Webhook(d.Event, d.Action, d.Payload); err != nil {
			s.violate("the webhook "+d.Event+"."+d.Action, err)
		}
	}
	s.outbox = append(s.outbox, d)
}

// deliver is called without the lock. Like GitHub, it never tries twice.
func (s *Server) deliver(outbox []Delivery) {
	for _, d := range outbox {
		d.Status = post(s.App(), d)
		s.mu.Lock()
		d.ID, d.at = s.nextID(), s.now()
		s.deliveries = append(s.deliveries, d)
		s.release()
	}
}

var webhookClient = &http.Client{Timeout: 10 * time.Second}

func post(app App, d Delivery) (status int) {
	req, err := http.NewRequest(http.MethodPost, app.WebhookURL, bytes.NewReader(d.Payload))
	if err != nil {
		return 0
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/0000000")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.GUID)
	req.Header.Set("X-GitHub-Hook-ID", fmt.Sprint(app.ID))
	if app.WebhookSecret != "" {
		req.Header.Set("X-Hub-Signature-256", Sign(app.WebhookSecret, d.Payload))
	}
	response, err := webhookClient.Do(req)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func listDeliveries(q *request) *reply {
	from, err := strconv.ParseInt(q.query("cursor"), 10, 64)
	list := filter(q.deliveries, func(d Delivery) bool { return err != nil || d.ID <= from })
	slices.Reverse(list)
	if size := q.pageSize(); len(list) > size {
		q.header.Set("Link", q.link("next", "cursor", list[size].ID))
		list = list[:size]
	}
	return ok(convert(list, func(d Delivery) obj {
		status := "OK"
		if d.Status == 0 {
			status = "failed to connect to host"
		} else if d.Status >= 300 {
			status = fmt.Sprint("Invalid HTTP Response: ", d.Status)
		}
		return obj{
			"id": d.ID, "guid": d.GUID, "delivered_at": d.at, "redelivery": d.Redelivery, "status": status, "status_code": d.Status,
			"event": d.Event, "action": orNull(d.Action), "installation_id": d.installation, "repository_id": orNull(d.repository),
		}
	}))
}

func redeliver(q *request) *reply {
	for _, d := range q.deliveries {
		if d.ID == q.id("delivery_id") {
			d.Redelivery = true
			q.outbox = append(q.outbox, d)
			return &reply{status: http.StatusAccepted, body: obj{}}
		}
	}
	return notFound()
}
