{{ include "stadion.webhooks" (list . "autoscaling.agones.dev" (list "CREATE" "UPDATE") (list "fleetautoscalers") (list "fleetautoscalers")) }}
