{{- /*
Sidecars get the Service's name, and its address for Pods that cannot use the cluster's DNS, such as those on the host's
network. They can learn no other, so an uninstall keeps the Service. The kubelet fills in the variable; the brackets suit
both IP families.
*/ -}}
{{- $addresses := .Values.sessionAddresses | default (list (printf "stadion-health.%s.svc:9000" .Release.Namespace) "[$(STADION_HEALTH_SERVICE_HOST)]:9000") -}}
{{- $args := list (printf "--session-addresses=%s" (join "," $addresses)) -}}
{{- range $name, $range := .Values.portRanges -}}
{{- if gt (int $range.min) (int $range.max) }}{{ fail (printf "portRanges.%s: min is above max" $name) }}{{ end -}}
{{- $args = append $args (printf "--port-range=%s=%d-%d" $name (int $range.min) (int $range.max)) -}}
{{- end -}}
{{- /* The sidecar chart's ConfigMap outranks this. */ -}}
{{- $image := .Values.global.image -}}
{{- $args = append $args (printf "--sidecar-image=%s/sidecar:%s" $image.registry ($image.tag | default .Chart.AppVersion)) -}}
{{ include "stadion.service" (dict "root" . "args" $args "callers" "anyone" "links" true "kept" true "labels" (dict "agones.dev/role" "controller")) }}
