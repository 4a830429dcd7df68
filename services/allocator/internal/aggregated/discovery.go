package aggregated

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	allocationv1 "stadion.dev/stadion/api/allocation/v1"
)

type object = map[string]any

// registerDiscovery serves what kubectl and the API server read to learn of the resource. None of it is secret.
func registerDiscovery(mux *http.ServeMux) {
	version := metav1.GroupVersionForDiscovery{GroupVersion: groupVersion.String(), Version: groupVersion.Version}
	v3Path := "/openapi/v3" + root
	v3 := openAPIv3()
	encoded, _ := json.Marshal(v3) // Maps and strings cannot fail.
	for path, document := range map[string]any{
		"/apis/" + groupVersion.Group: metav1.APIGroup{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"},
			Name:     groupVersion.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version,
		},
		root: metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion.String(),
			APIResources: []metav1.APIResource{{
				Name: resource, SingularName: strings.ToLower(kind), Namespaced: true, Kind: kind, Verbs: []string{"create"}, ShortNames: []string{"gsa"},
			}},
		},
		"/openapi/v2": openAPIv2(),
		"/openapi/v3": object{"paths": object{root[1:]: object{"serverRelativeURL": fmt.Sprintf("%s?hash=%X", v3Path, sha256.Sum256(encoded))}}},
		v3Path:        v3,
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { reply(w, r, http.StatusOK, document) })
	}
}

const definition = "dev.agones.allocation.v1." + kind

var (
	info = object{"title": groupVersion.Group, "version": groupVersion.Version}
	gvk  = object{"group": groupVersion.Group, "version": groupVersion.Version, "kind": kind}
)

func openAPIv2() object {
	reference := object{"$ref": "#/definitions/" + definition}
	create := operation(object{"description": "The outcome.", "schema": reference},
		object{"name": "namespace", "in": "path", "required": true, "type": "string"},
		object{"name": "dryRun", "in": "query", "type": "string"},
		object{"name": "body", "in": "body", "required": true, "schema": reference})
	return object{"swagger": "2.0", "info": info, "paths": object{collection: object{"post": create}}, "definitions": definitions()}
}

func openAPIv3() object {
	content := object{"application/json": object{"schema": object{"$ref": "#/components/schemas/" + definition}}}
	create := operation(object{"description": "The outcome.", "content": content},
		object{"name": "namespace", "in": "path", "required": true, "schema": object{"type": "string"}},
		object{"name": "dryRun", "in": "query", "schema": object{"type": "string"}})
	create["requestBody"] = object{"required": true, "content": content}
	return object{"openapi": "3.0.0", "info": info, "paths": object{collection: object{"post": create}}, "components": object{"schemas": definitions()}}
}

func operation(created object, parameters ...object) object {
	return object{
		"operationId": "createAllocationAgonesDevV1Namespaced" + kind, "parameters": parameters, "responses": object{"201": created},
		"x-kubernetes-action": "post", "x-kubernetes-group-version-kind": gvk,
	}
}

func definitions() object {
	schema := schemaOf(reflect.TypeFor[allocationv1.GameServerAllocation]())
	schema["description"] = "GameServerAllocation asks for a game server. It is not stored: the reply to its creation holds the answer."
	schema["x-kubernetes-group-version-kind"] = []object{gvk}
	return object{definition: schema}
}

// schemaOf describes a type from its JSON tags, so that the schema cannot drift from what is decoded.
func schemaOf(t reflect.Type) object {
	if t == reflect.TypeFor[metav1.ObjectMeta]() {
		return object{"type": "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int32, reflect.Int64:
		return object{"type": "integer", "format": t.Kind().String()}
	case reflect.Struct:
		return object{"type": "object", "properties": propertiesOf(t, object{})}
	default:
		return object{"type": "string"}
	}
}

func propertiesOf(t reflect.Type, properties object) object {
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			properties[name] = schemaOf(f.Type)
		} else if f.Anonymous {
			propertiesOf(f.Type, properties)
		}
	}
	return properties
}
