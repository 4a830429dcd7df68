{{/*
All that runs one of health, fleet, autoscaler and allocator. Takes a dict:
  root     the chart's context
  args     the service's own flags
  callees  the services that it calls, for each of which it gets a token
  callers  the services that may reach its gRPC port, or "anyone"
  labels   further Pod labels
  public   a port that anyone may reach, if it has one
  links    true to be told the addresses of the namespace's Services in variables
  kept     true if an uninstall must leave its Service, and so its cluster IP
*/}}
{{- define "stadion.service" -}}
{{- $pod := include "stadion.servicePod" . | fromYaml -}}
{{- $container := include "stadion.serviceContainer" . | fromYaml -}}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" "prometheus.io/path" "/metrics" -}}
{{ include "stadion.workload" (dict "root" .root "labels" .labels "annotations" $scrape "pod" $pod "container" $container) }}
---
apiVersion: v1
kind: Service
{{- if .kept }}
metadata:
  name: {{ include "stadion.name" .root | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  # It lacks the label part-of, by which an install without Helm is removed.
  labels: {{- include "stadion.selector" .root | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
{{- else }}
{{ include "stadion.metadata" .root }}
{{- end }}
spec:
  selector: {{- include "stadion.selector" .root | nindent 4 }}
  ports:
    - {name: grpc, port: 9000, targetPort: 9000, protocol: TCP}
    - {name: webhook, port: 443, targetPort: 9443, protocol: TCP}
    - {name: metrics, port: 8080, targetPort: 8080, protocol: TCP}
{{- include "stadion.networkPolicy" . }}
{{- include "stadion.serviceMonitor" .root }}
{{- with .root.Values.global.certManager.issuerRef }}
{{- $name := include "stadion.name" $.root }}
{{- $hosts := list $name (printf "%s.%s.svc" $name $.root.Release.Namespace) }}
---
{{ include "stadion.certificate" (list $.root (printf "%s-tls" $name) . (dict "dnsNames" $hosts)) }}
{{- end }}
{{- end }}

{{- define "stadion.servicePod" -}}
serviceAccountName: {{ include "stadion.name" .root }}
enableServiceLinks: {{ .links | default false }}
terminationGracePeriodSeconds: {{ add .root.Values.drainSeconds 40 }}
{{- with .callees }}
volumes:
  - name: tokens
    projected:
      sources:
        {{- range . }}
        - serviceAccountToken: {path: stadion-{{ . }}, audience: stadion-{{ . }}, expirationSeconds: 3600}
        {{- end }}
{{- end }}
{{- end }}

{{- define "stadion.serviceContainer" -}}
args:
  - --namespace={{ .root.Release.Namespace }}
  - --log-level={{ .root.Values.logLevel }}
  - --drain-delay={{ .root.Values.drainSeconds }}s
  {{- range .callees }}
  - --{{ . }}=service:stadion-{{ . }}
  {{- end }}
  {{- range .args }}
  - {{ quote . }}
  {{- end }}
{{- if .callees }}
  - --token-dir=/var/run/stadion/tokens
volumeMounts:
  - {name: tokens, mountPath: /var/run/stadion/tokens, readOnly: true}
{{- end }}
ports:
  - {name: grpc, containerPort: 9000, protocol: TCP}
  - {name: webhook, containerPort: 9443, protocol: TCP}
  - {name: metrics, containerPort: 8080, protocol: TCP}
  {{- with .public }}
  - {name: public, containerPort: {{ . }}, protocol: TCP}
  {{- end }}
startupProbe:
  httpGet: {path: /live, port: metrics}
  periodSeconds: 1
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /live, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /ready, port: metrics}
  periodSeconds: 3
  timeoutSeconds: 3
{{- end }}

{{- define "stadion.networkPolicy" -}}
{{- $settings := .root.Values.global.networkPolicy -}}
{{- if $settings.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "stadion.metadata" .root }}
spec:
  podSelector:
    matchLabels: {{- include "stadion.selector" .root | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # No selector can name the API server, a load balancer or a Pod on the host's network.
    - ports:
        - {port: 9443, protocol: TCP}
        {{- with .public }}
        - {port: {{ . }}, protocol: TCP}
        {{- end }}
    {{- with .callers }}
    - ports: [{port: 9000, protocol: TCP}]
      {{- if kindIs "slice" . }}
      from:
        {{- range . }}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: stadion-{{ . }}}
        {{- end }}
      {{- end }}
    {{- end }}
    - ports: [{port: 8080, protocol: TCP}]
      {{- with $settings.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}

{{- define "stadion.serviceMonitor" -}}
{{- $settings := .Values.global.serviceMonitor -}}
{{- if $settings.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "stadion.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "stadion.labels" . | fromYaml) $settings.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "stadion.selector" . | nindent 6 }}
  podTargetLabels: [app, agones.dev/role, multicluster.agones.dev/role]
  endpoints:
    # A metric's namespace is its game's, not the service's.
    - {port: metrics, interval: {{ $settings.interval }}, honorLabels: true}
{{- end }}
{{- end }}

{{/* A cert-manager Certificate. Takes (list root secretName issuerRef subjects). */}}
{{- define "stadion.certificate" -}}
{{- $root := first . -}}
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "stadion.namedMetadata" (list $root (index . 1) $root.Release.Namespace) }}
spec:
  secretName: {{ index . 1 }}
  issuerRef: {{- index . 2 | toYaml | nindent 4 }}
  privateKey: {algorithm: ECDSA}
  {{- range $kind, $names := index . 3 }}
  {{- with $names }}
  {{ $kind }}: {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end }}

{{/* A Service that clients outside the cluster use. Takes (list root name settings portName protocol targetPort). */}}
{{- define "stadion.publicService" -}}
{{- $root := first . -}}
{{- $settings := index . 2 -}}
apiVersion: v1
kind: Service
{{ include "stadion.namedMetadata" (list $root (index . 1) $root.Release.Namespace) }}
  {{- with $settings.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $settings.type }}
  selector: {{- include "stadion.selector" $root | nindent 4 }}
  ports:
    - name: {{ index . 3 }}
      protocol: {{ index . 4 }}
      port: {{ $settings.port }}
      targetPort: {{ index . 5 }}
      {{- with $settings.nodePort }}
      nodePort: {{ . }}
      {{- end }}
      {{- with $settings.appProtocol }}
      appProtocol: {{ quote . }}
      {{- end }}
  {{- with $settings.spec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
