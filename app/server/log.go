package server

import (
	"fmt"
	"io"
	"log/slog"

	"poing/internal/redact"
)

// NewLog returns a log in which no message or value holds a secret.
func NewLog(w io.Writer, format string, level slog.Level, redactor *redact.Redactor) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(redactor.String(fmt.Sprint(attr.Value.Any())))
		}
		return attr
	}}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
