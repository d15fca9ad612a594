package api

import (
	"net/http"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
)

const securitySchemeName = "token"

func buildHumaConfig(version string) huma.Config {
	config := huma.DefaultConfig("aftersave", version)
	// RegisterOpenAPIRoute serves the document. huma's documentation page would load scripts from a CDN.
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", newSchemaNamer())
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		securitySchemeName: {Type: "http", Scheme: "bearer"},
	}
	config.Security = []map[string][]string{{securitySchemeName: {}}}
	return config
}

// RegisterOpenAPIRoute registers GET /openapi.json, which describes every route.
func (s *Server) RegisterOpenAPIRoute() {
	s.mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, s.humaAPI.OpenAPI())
	})
}

// getSchema returns the schema of T. For a struct, it adds the schema to the document and returns a reference.
func getSchema[T any](s *Server) *huma.Schema {
	return s.humaAPI.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// describeResponses returns the documentation of a response with a JSON body of type T, for each of statuses.
func describeResponses[T any](s *Server, statuses ...int) map[string]*huma.Response {
	responses := map[string]*huma.Response{}
	for _, status := range statuses {
		responses[strconv.Itoa(status)] = &huma.Response{
			Description: http.StatusText(status),
			Content:     map[string]*huma.MediaType{"application/json": {Schema: getSchema[T](s)}},
		}
	}
	return responses
}
