# A Prometheus rule file. With the Prometheus operator, it is the spec of a PrometheusRule.
groups:
  - name: stadion-games
    rules:
      - alert: StadionMatchesLost
        # At least 5 matches, and a tenth as many as began.
        expr: |
          sum by (namespace, fleet_name) (increase(stadion_matches_lost_total[10m])) >= 5
            and sum by (namespace, fleet_name) (increase(stadion_matches_lost_total[10m]))
              > 0.1 * sum by (namespace, fleet_name) (increase(agones_gameservers_allocations_total[10m]))
        labels: {severity: critical}
        annotations:
          summary: Servers of {{ $labels.namespace }}/{{ $labels.fleet_name }} are failing during matches.
          description: stadion_gameserver_endings_total has the causes, and `stadion why` each server's story.
      - alert: StadionFleetStalled
        expr: max by (namespace, name) (stadion_fleet_stalled) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: New servers of {{ $labels.namespace }}/{{ $labels.name }} do not become Ready.
          description: Ask `stadion why` about the Fleet.
      - alert: StadionAutoscalerFailing
        expr: max by (namespace, name) (agones_fleet_autoscalers_able_to_scale) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The autoscaler {{ $labels.namespace }}/{{ $labels.name }} cannot decide a size.
          description: Its Fleet keeps its size. The autoscaler's conditions and Events have the cause.
      - alert: StadionFleetAtItsLimit
        expr: |
          max by (namespace, name) (agones_fleet_autoscalers_desired_replicas_count)
            >= max by (namespace, name) (agones_fleet_autoscalers_buffer_limits{type="max"})
            and max by (namespace, name) (agones_fleet_autoscalers_limited) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The autoscaler {{ $labels.namespace }}/{{ $labels.name }} wants more servers than maxReplicas allows.
          description: Its buffer is being used up. Raise maxReplicas.
      - alert: StadionAllocationsFailing
        expr: |
          sum by (status) (rate(agones_gameserver_allocations_duration_seconds_count{status=~"UnAllocated|Contention|error"}[5m]))
            / scalar(sum(rate(agones_gameserver_allocations_duration_seconds_count[5m]))) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of allocation requests end as {{ $labels.status }}."
          description: stadion_allocator_failures_total has the reasons. UnAllocated means that no matching server was free.
  - name: stadion-services
    rules:
      - alert: StadionNoLeader
        expr: |
          absent(stadion_leader{component="stadion-health"} == 1)
            or absent(stadion_leader{component="stadion-fleet"} == 1)
            or absent(stadion_leader{component="stadion-autoscaler"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: One of health, fleet and autoscaler has no leader, or is not being scraped.
          description: Matches go on, but Fleets are not refilled or resized. Run `stadion doctor`.
      - alert: StadionAllocatorCutOff
        expr: stadion_allocator_synced == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The allocator {{ $labels.instance }} does not hear from the leader of health.
          description: It may not know of every server. Run `stadion doctor`.
      - alert: StadionRedisDown
        expr: min(stadion_allocator_redis_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Allocators cannot use Redis.
          description: Allocation goes on, with more retries. Two racing requests with one key may each get a server.
      - alert: StadionSlowWrites
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(agones_k8s_client_http_request_duration_seconds_bucket{verb="PUT", endpoint="gameservers"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server takes over a second for some writes of GameServers.
          description: Each allocation waits for one. Look at the API server's CPU and at etcd's disk.
      - alert: StadionCertificateExpiring
        expr: min by (component) (stadion_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.component }} expires within a week.
          description: Stadion renews only those that it issued. Renew the Secret {{ $labels.component }}-tls.
