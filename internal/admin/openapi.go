package admin

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// object is a piece of a JSON document.
type object = map[string]any

// OpenAPI describes the API. It is made from the endpoints that Handler serves, and their Go types.
func OpenAPI() (map[string]any, error) {
	schemas, paths := object{}, object{}
	var failure error
	describe := func(t reflect.Type) *jsonschema.Schema {
		schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[[]byte](): {Type: "string", ContentEncoding: "base64"},
		}})
		if err != nil {
			failure = fmt.Errorf("describe %s: %w", t, err)
			return &jsonschema.Schema{}
		}
		return schema
	}
	content := func(t reflect.Type) object {
		named := t
		if t.Kind() == reflect.Slice {
			named = t.Elem()
		}
		schemas[named.Name()] = describe(named)
		schema := object{"$ref": "#/components/schemas/" + named.Name()}
		if t != named {
			schema = object{"type": "array", "items": schema}
		}
		return object{"application/json": object{"schema": schema}}
	}
	for _, op := range operations {
		s := op.describe()
		described := object{
			"operationId": strings.ToLower(s.method) + strings.ReplaceAll(strings.TrimPrefix(s.path, Prefix), "/", "_"),
			"summary":     s.summary,
			"responses": object{
				"200":     object{"description": "Done.", "content": content(s.reply)},
				"default": object{"description": "Refused, with the cause and the remedy.", "content": content(reflect.TypeFor[Error]())},
			},
		}
		if s.method == http.MethodGet {
			described["parameters"] = parameters(describe(s.request))
		} else {
			described["requestBody"] = object{"required": true, "content": content(s.request)}
		}
		methods, _ := paths[s.path].(object)
		if methods == nil {
			methods = object{}
		}
		methods[strings.ToLower(s.method)], paths[s.path] = described, methods
	}
	return object{
		"openapi":    "3.1.0",
		"info":       object{"title": "Hookwell admin API", "version": "1", "description": "Any token may GET. A POST takes an operator's."},
		"security":   []object{{"token": []string{}}},
		"paths":      paths,
		"components": object{"schemas": schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}, failure
}

func parameters(request *jsonschema.Schema) []object {
	return convert(slices.Sorted(maps.Keys(request.Properties)), func(name string) object {
		return object{"name": name, "in": "query", "required": slices.Contains(request.Required, name), "schema": request.Properties[name]}
	})
}
