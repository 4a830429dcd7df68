{{- $service := .Values.service.name -}}
{{- $hosts := include "allocator.hosts" . | fromJsonArray -}}
{{- $args := include "allocator.args" . | fromYamlArray -}}
{{- $labels := dict "multicluster.agones.dev/role" "allocator" -}}
{{ include "stadion.service" (dict "root" . "args" $args "callees" (list "health") "callers" (list "autoscaler") "public" 8443 "labels" $labels) }}
---
{{ include "stadion.publicService" (list . $service .Values.service "https" "TCP" 8443) }}
{{- with .Values.tls.issuerRef }}
{{- $subjects := dict "dnsNames" (list) "ipAddresses" (list) }}
{{- range $hosts }}
{{- $kind := regexMatch "^[0-9.]+$|:" . | ternary "ipAddresses" "dnsNames" }}
{{- $_ := set $subjects $kind (append (get $subjects $kind) .) }}
{{- end }}
---
{{ include "stadion.certificate" (list $ "allocator-tls" . $subjects) }}
{{- end }}
