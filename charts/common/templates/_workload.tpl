{{/*
A Deployment with its priority class and disruption budget. Takes a dict:
  root         the chart's context
  labels       further Pod labels
  annotations  further Pod annotations
  container    the container's own fields, such as args, ports and probes
  pod          the Pod's own fields, such as volumes
*/}}
{{- define "stadion.workload" -}}
{{- $root := .root -}}
{{- $values := $root.Values -}}
{{- $name := include "stadion.name" $root -}}
{{- $container := deepCopy .container -}}
{{- $_ := set $container "args" (concat $container.args $values.extraArgs) -}}
{{- $env := concat $values.global.env $values.env -}}
{{- if $values.global.tracing.endpoint -}}
  {{- /* Server-side apply refuses a name that is given twice. */ -}}
  {{- $given := list -}}
  {{- range $env }}{{ $given = append $given .name }}{{ end -}}
  {{- range $key := list "endpoint" "protocol" -}}
    {{- $variable := print "OTEL_EXPORTER_OTLP_" (upper $key) -}}
    {{- if not (has $variable $given) }}{{ $env = append $env (dict "name" $variable "value" (get $values.global.tracing $key)) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- with $env }}{{ $_ := set $container "env" . }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "stadion.metadata" $root }}
spec:
  replicas: {{ $values.replicas }}
  revisionHistoryLimit: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "stadion.selector" $root | nindent 6 }}
  template:
    metadata:
      # Agones' dashboards and scrape rules select by app and role.
      labels: {{- merge (include "stadion.labels" $root | fromYaml) .labels $values.podLabels (dict "app" "agones") | toYaml | nindent 8 }}
      {{- with merge (dict) $values.podAnnotations (.annotations | default dict) }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- toYaml .pod | nindent 6 }}
      {{- include "stadion.placement" $root | nindent 6 }}
      {{- include "stadion.spread" $root | nindent 6 }}
      {{- include "stadion.podSecurity" $root | nindent 6 }}
      containers:
        - name: {{ $root.Chart.Name }}
          image: {{ include "stadion.image" $root | quote }}
          resources: {{- toYaml $values.resources | nindent 12 }}
          {{- include "stadion.containerSecurity" $root | nindent 10 }}
          {{- toYaml $container | nindent 10 }}
{{- if not $values.priorityClassName }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
{{ include "stadion.clusterMetadata" $root }}
value: 1000000
# Preemption would end matches.
preemptionPolicy: Never
description: Schedules {{ $name }} ahead of game servers, and evicts it after them.
{{- end }}
{{- if and $values.disruptionBudget.enabled (gt (int $values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "stadion.metadata" $root }}
spec:
  maxUnavailable: {{ $values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "stadion.selector" $root | nindent 6 }}
{{- end }}
{{- end }}

{{- define "stadion.placement" -}}
priorityClassName: {{ .Values.priorityClassName | default (include "stadion.name" .) | quote }}
nodeSelector: {{- merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
affinity:
  {{- with .Values.affinity }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 1
        preference:
          matchExpressions:
            - {key: agones.dev/agones-system, operator: Exists}
  {{- end }}
{{- end }}

{{- define "stadion.spread" -}}
topologySpreadConstraints:
  {{- with .Values.topologySpreadConstraints }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "stadion.selector" $ | nindent 8 }}
  {{- end }}
  {{- end }}
{{- end }}

{{/* With stadion.containerSecurity, this meets the restricted Pod Security Standard. */}}
{{- define "stadion.podSecurity" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.global.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "stadion.containerSecurity" -}}
imagePullPolicy: {{ .Values.global.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
