// Package otlp sends spans to an OpenTelemetry collector, as OTLP over HTTP in its JSON encoding.
//
// It does not use OpenTelemetry's SDK, whose exporter links gRPC even for HTTP. That was measured to add
// 2.4 MiB to an idle daemon and a tenth to the CPU time of a start, even with tracing off.
//
// ConfigFromEnv reads the standard variables, and an Exporter sends each Span in the background.
package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Config says where spans go.
type Config struct {
	URL     string
	Headers http.Header
	// Timeout bounds each request.
	Timeout time.Duration
	// Resource describes the program that the spans are from.
	Resource []Attribute
}

// ConfigFromEnv reads OpenTelemetry's variables. It returns nil if they do not ask for traces.
// The variables outrank the resource's defaults. No error quotes a value, since that may hold a key.
func ConfigFromEnv(environ []string, defaults map[string]string) (*Config, error) {
	env := map[string]string{}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			env[name] = strings.TrimSpace(value)
		}
	}
	// option prefers the variable for traces to the one for all signals.
	option := func(suffix string) (name, value string) {
		if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; env[name] == "" {
			name = "OTEL_EXPORTER_OTLP_" + suffix
		}
		return name, env[name]
	}
	name, endpoint := option("ENDPOINT")
	exporters := strings.Split(strings.ReplaceAll(strings.ToLower(cmp.Or(env["OTEL_TRACES_EXPORTER"], "otlp")), " ", ""), ",")
	if endpoint == "" || strings.EqualFold(env["OTEL_SDK_DISABLED"], "true") || !slices.Contains(exporters, "otlp") {
		return nil, nil
	}
	address, err := url.Parse(endpoint)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s must be a URL such as http://localhost:4318", name)
	}
	if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
		address = address.JoinPath("v1/traces")
	}
	config := &Config{URL: address.String(), Timeout: 10 * time.Second}
	if name, protocol := option("PROTOCOL"); protocol != "" && protocol != "http/json" && protocol != "http/protobuf" { // one port takes both
		return nil, fmt.Errorf("%s must be http/json, with the collector's port for HTTP, which is usually 4318", name)
	}
	if name, timeout := option("TIMEOUT"); timeout != "" {
		milliseconds, err := strconv.ParseUint(timeout, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%s must be a number of milliseconds", name)
		}
		config.Timeout = time.Duration(milliseconds) * time.Millisecond
	}
	name, headers := option("HEADERS")
	if config.Headers, err = parseHeaders(headers); err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	given, err := parsePairs(env["OTEL_RESOURCE_ATTRIBUTES"])
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES %w", err)
	}
	resource := map[string]string{}
	maps.Copy(resource, defaults)
	maps.Copy(resource, given)
	resource["service.name"] = cmp.Or(env["OTEL_SERVICE_NAME"], resource["service.name"])
	for _, key := range slices.Sorted(maps.Keys(resource)) {
		config.Resource = append(config.Resource, String(key, resource[key]))
	}
	return config, nil
}

func parseHeaders(list string) (http.Header, error) {
	pairs, err := parsePairs(list)
	headers := http.Header{}
	for name, value := range pairs {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("has a character that no header may have")
		}
		headers.Set(name, value)
	}
	return headers, err
}

func parsePairs(list string) (map[string]string, error) {
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, encoded, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if key = strings.TrimSpace(key); !found || key == "" || err != nil {
			return nil, errors.New("must be like name=value,name=value, with %2C for a comma and %25 for a percent sign")
		}
		pairs[key] = value
	}
	return pairs, nil
}
