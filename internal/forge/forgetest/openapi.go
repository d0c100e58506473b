package forgetest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	fastjson "github.com/segmentio/encoding/json"
)

// description is a part of GitHub's OpenAPI description.
type description struct{ *openapi3.T }

// rawDescription is decoded only as far as picking parts of it needs. Components are listed by kind and name.
type rawDescription struct {
	OpenAPI    string                                `json:"openapi"`
	Paths      map[string]map[string]json.RawMessage `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)"`)

// loadDescription loads some operations, each given as "METHOD path", and what they refer to. The whole file would take many seconds.
func loadDescription(file string, operations []string) (description, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return description{}, err
	}
	var whole rawDescription
	if _, err := fastjson.Parse(data, &whole, fastjson.ZeroCopy); err != nil {
		return description{}, fmt.Errorf("reading %s: %w", file, err)
	}
	part := rawDescription{whole.OpenAPI, map[string]map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}}
	var keep func(from, to map[string]map[string]json.RawMessage, group, name string)
	keep = func(from, to map[string]map[string]json.RawMessage, group, name string) {
		if _, kept := to[group][name]; kept {
			return
		}
		if to[group] == nil {
			to[group] = map[string]json.RawMessage{}
		}
		to[group][name] = from[group][name]
		if group == "examples" { // they are long, and nothing reads them
			to[group][name] = json.RawMessage(`{}`)
		}
		for _, match := range reference.FindAllSubmatch(to[group][name], -1) {
			keep(whole.Components, part.Components, string(match[1]), string(match[2]))
		}
	}
	for _, operation := range operations {
		method, path, _ := strings.Cut(operation, " ")
		if whole.Paths[path][strings.ToLower(method)] == nil {
			return description{}, fmt.Errorf("GitHub has no operation %s", operation)
		}
		keep(whole.Paths, part.Paths, path, strings.ToLower(method))
	}
	if data, err = json.Marshal(part); err != nil {
		return description{}, fmt.Errorf("encoding a part of %s: %w", file, err)
	}
	loaded, err := openapi3.NewLoader().LoadFromData(data)
	if err != nil {
		return description{}, fmt.Errorf("loading a part of %s: %w", file, err)
	}
	return description{loaded}, nil
}

// exchange is one request to an operation, and its reply.
type exchange struct {
	description description
	input       *openapi3filter.RequestValidationInput
}

func (d description) exchange(path string, r *http.Request) exchange {
	item := d.Paths.Value(path)
	parameters := map[string]string{}
	for segment := range strings.SplitSeq(path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			parameters[name] = r.PathValue(name)
		}
	}
	return exchange{d, &openapi3filter.RequestValidationInput{
		Request: r, PathParams: parameters, Options: &openapi3filter.Options{SkipSettingDefaults: true},
		Route: &routers.Route{Spec: d.T, Path: path, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)},
	}}
}

// checkRequest also refuses parameters and fields that are not described, which GitHub would ignore. The body can be read again.
func (e exchange) checkRequest() error {
	r, operation := e.input.Request, e.input.Route.Operation
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return fmt.Errorf("reading the body: %w", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err := openapi3filter.ValidateRequest(r.Context(), e.input); err != nil {
		return err
	}
	for name := range r.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("the parameter %s is not described", name)
		}
	}
	if operation.RequestBody == nil {
		return nil
	}
	_, err = completeJSON(operation.RequestBody.Value.Content.Get("application/json").Schema.Value, body)
	return err
}

// encodeReply returns a reply's body, with placeholders for the required fields that it lacks, and checks it.
func (e exchange) encodeReply(status int, header http.Header, value any) ([]byte, error) {
	described := e.input.Route.Operation.Responses.Status(status)
	var schema *openapi3.Schema
	switch {
	case described != nil && described.Value.Content.Get("application/json") != nil:
		schema = described.Value.Content.Get("application/json").Schema.Value
	case described != nil:
		return nil, nil
	case slices.Contains([]int{401, 403, 404, 429}, status): // any operation can answer so, though few list these
		schema = e.description.Components.Schemas["basic-error"].Value
	default:
		return nil, errors.New("the status is not described")
	}
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if body, err = completeJSON(schema, body); err != nil {
		return nil, err
	}
	reply := &openapi3filter.ResponseValidationInput{RequestValidationInput: e.input, Status: status, Header: header}
	return body, openapi3filter.ValidateResponse(e.input.Request.Context(), reply.SetBodyBytes(body))
}

func completeJSON(schema *openapi3.Schema, data []byte) ([]byte, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, err
	}
	if err := complete(schema, value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// complete adds the required fields that a value lacks. It fails on a field that the schema does not have, so none can be misnamed.
func complete(schema *openapi3.Schema, value any) error {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items == nil {
				return errors.New("is not described as a list")
			}
			if err := complete(schema.Items.Value, item); err != nil {
				return err
			}
		}
	case map[string]any:
		schema = objectChoice(schema)
		for _, name := range schema.Required {
			if _, present := value[name]; !present {
				value[name] = placeholder(schema.Properties[name].Value)
			}
		}
		for name, field := range value {
			if schema.Properties[name] == nil {
				return fmt.Errorf("the field %s is not described", name)
			}
			if err := complete(schema.Properties[name].Value, field); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// objectChoice passes over a choice such as a label's name, which may stand for the object.
func objectChoice(schema *openapi3.Schema) *openapi3.Schema {
	for _, choice := range schema.OneOf {
		if len(schema.Properties) == 0 && choice.Value.Type.Is("object") {
			return choice.Value
		}
	}
	return firstChoice(schema)
}

func firstChoice(schema *openapi3.Schema) *openapi3.Schema {
	if choices := slices.Concat(schema.OneOf, schema.AnyOf, schema.AllOf); len(choices) > 0 && len(schema.Properties) == 0 {
		return choices[0].Value
	}
	return schema
}

func placeholder(schema *openapi3.Schema) any {
	if schema.Nullable {
		return nil
	}
	switch schema = firstChoice(schema); {
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Type.Is("string"):
		return cmp.Or(map[string]string{"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.invalid/"}[schema.Format], "unused")
	case schema.Type.Is("integer"), schema.Type.Is("number"):
		return 0
	case schema.Type.Is("boolean"):
		return false
	case schema.Type.Is("array"):
		return []any{}
	default:
		return map[string]any{}
	}
}
