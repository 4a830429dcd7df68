{{- $writes := list "CREATE" "UPDATE" -}}
{{ include "stadion.webhooks" (list . "agones.dev" (dict "fleets" (list "CREATE")) (dict "fleets" $writes "gameserversets" $writes)) }}
