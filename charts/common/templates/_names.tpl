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
{{ include "stadion.namedMetadata" (list . (include "stadion.name" .) "") }}
{{- end }}

{{/* The metadata of the chart's object of a namespaced kind. */}}
{{- define "stadion.metadata" -}}
{{ include "stadion.namedMetadata" (list . (include "stadion.name" .) .Release.Namespace) }}
{{- end }}

{{/* Takes (list root name namespace). The namespace is empty for a cluster-scoped kind. */}}
{{- define "stadion.namedMetadata" -}}
metadata:
  name: {{ index . 1 | quote }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "stadion.labels" (first .) | nindent 4 }}
{{- end }}

{{- define "stadion.image" -}}
{{- $image := .Values.image -}}
{{- $image.repository | default (printf "%s/%s" .Values.global.image.registry .Chart.Name) -}}
{{- if $image.digest -}}
@{{ $image.digest }}
{{- else -}}
:{{ $image.tag | default .Values.global.image.tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}
