package config

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Files in the server's data folder.
const (
	CredentialsFile = "app.json"
	TokenFile       = "dashboard-token"
)

// DefaultDataDir is where the server keeps its files unless told otherwise. It
// is empty for a user with no home folder.
func DefaultDataDir() string {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "poing")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local", "share", "poing")
}

// Credentials are what a server needs to be a GitHub App.
type Credentials struct {
	AppID         int64  `json:"app_id"`
	PrivateKey    string `json:"private_key"` // PEM
	WebhookSecret string `json:"webhook_secret"`
}

// App is how the operator names an App, by flags or the environment.
type App struct {
	ID             int64
	PrivateKeyFile string
	// PrivateKey and WebhookSecret have no flags, which other users could read.
	PrivateKey, WebhookSecret string
}

// ErrNoApp means that no App was named and none has been set up.
var ErrNoApp = errors.New("no GitHub App is set up: start poing serve and follow the link that it prints")

// LoadCredentials returns what the operator gave, completed by what the set-up
// stored in dataDir for the same App.
func LoadCredentials(dataDir string, app App) (Credentials, error) {
	var stored Credentials
	path := filepath.Join(dataDir, CredentialsFile)
	if data, err := os.ReadFile(path); err == nil {
		if json.Unmarshal(data, &stored) != nil { // the error could quote the key
			return Credentials{}, fmt.Errorf("%s is damaged: restore it, or delete it and set the App up again", path)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Credentials{}, fmt.Errorf("reading the App's credentials: %w", err)
	}
	if app.ID != 0 && app.ID != stored.AppID {
		stored = Credentials{}
	}
	key, err := app.privateKey()
	if err != nil {
		return Credentials{}, err
	}
	c := Credentials{
		AppID:         cmp.Or(app.ID, stored.AppID),
		PrivateKey:    cmp.Or(key, stored.PrivateKey),
		WebhookSecret: cmp.Or(strings.TrimRight(app.WebhookSecret, "\r\n"), stored.WebhookSecret),
	}
	switch {
	case c == Credentials{}:
		return c, ErrNoApp
	case c.AppID == 0:
		err = errors.New("the App's id is missing: give --app-id, or unset the private key and POING_WEBHOOK_SECRET to make a new App")
	case c.PrivateKey == "":
		err = errors.New("the App's private key is missing: give --private-key-file or set POING_PRIVATE_KEY")
	}
	return c, err
}

func (a App) privateKey() (string, error) {
	text, source := a.PrivateKey, "POING_PRIVATE_KEY"
	if strings.Contains(a.PrivateKeyFile, "-----BEGIN") {
		return "", errors.New("--private-key-file holds a key instead of a file's name: put the key in POING_PRIVATE_KEY")
	} else if a.PrivateKeyFile != "" {
		data, err := os.ReadFile(a.PrivateKeyFile)
		if err != nil {
			return "", fmt.Errorf("reading the App's private key: %w", err)
		}
		text, source = string(data), a.PrivateKeyFile
	} else if text == "" {
		return "", nil
	}
	key, ok := normalizePEM(text)
	if !ok {
		return "", fmt.Errorf("%s holds no whole private key: it must be the .pem file from the App's settings, from its BEGIN line to its END line", source)
	}
	return key, nil
}

// normalizePEM undoes what pasting does to a key: quotes around it, line ends turned
// into \n or spaces or lost, or all of it in base64.
func normalizePEM(text string) (string, bool) {
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), "")); err == nil {
		text = string(decoded)
	}
	_, rest, _ := strings.Cut(text, "-----BEGIN ")
	kind, rest, _ := strings.Cut(rest, "-----")
	body, _, whole := strings.Cut(rest, "-----END ")
	body = strings.NewReplacer(`\\n`, "", `\\r`, "", `\n`, "", `\r`, "").Replace(body)
	der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(body), ""))
	if !whole || err != nil || len(der) == 0 || !strings.HasSuffix(kind, "PRIVATE KEY") {
		return "", false
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), true
}

// Store saves the credentials in dataDir, for their owner's eyes only.
func (c Credentials) Store(dataDir string) error {
	data, err := json.MarshalIndent(c, "", "  ")
	if err == nil {
		err = writeSecret(filepath.Join(dataDir, CredentialsFile), data)
	}
	if err != nil {
		return fmt.Errorf("storing the App's credentials: %w", err)
	}
	return nil
}

const minTokenLength = 16

// DashboardToken returns the dashboard's password: the one given, or else the
// one in dataDir, which is made if it is not there.
func DashboardToken(dataDir, given string) (string, error) {
	token, source := given, "POING_DASHBOARD_TOKEN"
	if token == "" {
		source = filepath.Join(dataDir, TokenFile)
		data, err := os.ReadFile(source)
		if errors.Is(err, fs.ErrNotExist) {
			data = []byte(rand.Text())
			err = writeSecret(source, data)
		}
		if err != nil {
			return "", fmt.Errorf("keeping the dashboard's token: %w", err)
		}
		token = string(data)
	}
	if token = strings.TrimSpace(token); len(token) < minTokenLength {
		return "", fmt.Errorf("the dashboard's token in %s is too short to be safe: use at least %d random characters", source, minTokenLength)
	}
	return token, nil
}

// writeSecret replaces a file with a line of data, whole or not at all, mode 0600.
func writeSecret(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(append(data, '\n'))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
