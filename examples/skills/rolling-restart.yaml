name: rolling-restart
description: Restart a pool's hosts one at a time, and put a host back if its restart fails.
tools: [fleet.*]
params:
  pool: {type: string, enum: [web, batch]}
plan:
  steps:
    - id: pool
      tool: fleet.list_hosts
      args: {pool: "{{ params.pool }}"}
    - id: hosts
      for_each: steps.pool.hosts
      steps:
        - id: drain
          tool: fleet.drain_host
          args: {host: "{{ item.name }}"}
          undo: {tool: fleet.enable_host, args: {host: "{{ item.name }}"}}
        - id: restart
          tool: fleet.restart_host
          args: {host: "{{ item.name }}"}
        - id: healthy
          tool: fleet.get_health
          args: {host: "{{ item.name }}"}
          until: result.healthy
          every: 500ms
          timeout: 5m
        - id: enable
          tool: fleet.enable_host
          args: {host: "{{ item.name }}"}
  answer: "Restarted {{ steps.hosts.map(h, h.healthy.name).join(', ') }}."
