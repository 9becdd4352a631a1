package jobs

import (
	"encoding/json"
	"reflect"

	"poing/app/bot"
)

// forHistory returns a copy of a report without the whole files that it carries,
// and with every text redacted, whatever fields a report comes to have.
func forHistory(report bot.Report, redact func(string) string) bot.Report {
	if report.Status == "" || !Status(report.Status).Final() {
		report.Status = string(Errored)
	}
	if report.Next = nil; report.Result != nil {
		result := *report.Result
		result.Changes, result.Edits = nil, nil
		report.Result = &result
	}
	var clean bot.Report
	encoded, _ := json.Marshal(report) // a Report survives JSON
	_ = json.Unmarshal(encoded, &clean)
	redactStrings(reflect.ValueOf(&clean), redact)
	clean.Status, clean.Message = report.Status, clip(clean.Message, maxMessage)
	if clean.Result != nil {
		clean.Result.Diff = clip(clean.Result.Diff, maxText)
	}
	return clean
}

func redactStrings(v reflect.Value, redact func(string) string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(redact(v.String()))
	case reflect.Pointer:
		redactStrings(v.Elem(), redact)
	case reflect.Slice:
		for i := range v.Len() {
			redactStrings(v.Index(i), redact)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				redactStrings(value, redact)
			}
		}
	}
}
