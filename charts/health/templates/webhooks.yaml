{{- $created := dict "gameservers" (list "CREATE") -}}
{{ include "stadion.webhooks" (list . "agones.dev" $created $created) }}
