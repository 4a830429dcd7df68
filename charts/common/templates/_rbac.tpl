{{/* The service account, bound to the ClusterRole and the Role that the chart's rbac.yaml defines. */}}
{{- define "stadion.account" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "stadion.metadata" . }}
---
{{ include "stadion.noTokenSecrets" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "stadion.clusterMetadata" . }}
{{ include "stadion.grant" (list . "ClusterRole" (include "stadion.name" .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "stadion.metadata" . }}
{{ include "stadion.grant" (list . "Role" (include "stadion.name" .)) }}
{{- end }}

{{/* The body of a binding for the chart's service account. Takes (list root roleKind roleName). */}}
{{- define "stadion.grant" -}}
{{- $root := first . -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ index . 2 }}
subjects:
  - kind: ServiceAccount
    name: {{ include "stadion.name" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}

{{/* What every service does across the cluster: verify callers' tokens. A controller also publishes its CA, and reports. */}}
{{- define "stadion.clusterRules" -}}
- nonResourceURLs: [/openid/v1/jwks]
  verbs: [get]
{{- if include "stadion.isController" . }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "stadion.name" . }}]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}
{{- end }}

{{/* Not empty for a service that has a leader and webhooks. */}}
{{- define "stadion.isController" -}}
{{- if ne .Chart.Name "allocator" }}true{{ end -}}
{{- end }}

{{/*
What every service does in its own namespace: keep its certificate and lease, and find the services that it calls.
Takes (list root callee...). RBAC cannot limit create by name.
*/}}
{{- define "stadion.namespaceRules" -}}
{{- $name := include "stadion.name" (first .) -}}
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ $name }}-tls]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ $name }}-ca]
  verbs: [get, list, watch, update]
{{- if include "stadion.isController" (first .) }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}]
  verbs: [get, list, watch, update]
{{- end }}
{{- with rest . }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames:
    {{- range . }}
    - stadion-{{ . }}-ca
    {{- end }}
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
{{- end }}
{{- end }}
