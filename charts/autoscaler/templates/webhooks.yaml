{{- $written := dict "fleetautoscalers" (list "CREATE" "UPDATE") -}}
{{ include "stadion.webhooks" (list . "autoscaling.agones.dev" $written $written) }}
