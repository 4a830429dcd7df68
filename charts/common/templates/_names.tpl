{{/* A service's name is fixed: it is also its identity towards the others. */}}
{{- define "stadion.name" -}}
stadion-{{ .Chart.Name }}
{{- end }}

{{- define "stadion.selector" -}}
app.kubernetes.io/name: {{ include "stadion.name" . }}
{{- end }}

{{- define "stadion.labels" -}}
{{ include "stadion.selector" . }}
app.kubernetes.io/part-of: stadion
{{- end }}

{{/* The metadata of the chart's object of a cluster-scoped kind. */}}
{{- define "stadion.clusterMetadata" -}}
metadata:
  name: {{ include "stadion.name" . }}
  labels: {{- include "stadion.labels" . | nindent 4 }}
{{- end }}

{{/* The metadata of the chart's object of a namespaced kind. */}}
{{- define "stadion.metadata" -}}
{{ include "stadion.namedMetadata" (list . (include "stadion.name" .) .Release.Namespace) }}
{{- end }}

{{/* Takes (list root name namespace). */}}
{{- define "stadion.namedMetadata" -}}
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ index . 2 | quote }}
  labels: {{- include "stadion.labels" (first .) | nindent 4 }}
{{- end }}
