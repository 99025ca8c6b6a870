# The ngrok agent in front of the bridge. `url` must be your account's domain.
# `aipi-bridge setup --domain` fills it in, keeps your edits, and runs the agent.
version: 3

agent:
  # The inspector keeps whole requests, tokens included, and can replay them.
  web_addr: false
  inspect_db_size: -1
  remote_management: false
  update_check: false

endpoints:
  - name: aipi-bridge
    url: https://NAME.ngrok-free.app
    upstream:
      url: http://127.0.0.1:39895
    traffic_policy:
      on_http_request:
        # If PUBLIC_URL has a path, put it in place of /prefix, in both lines.
        - name: Pass only the bridge's public routes
          expressions:
            - "!req.url.path.matches('^(/prefix)?(/k/[^/]+)?/(sse|messages|sse/messages|mcp|health|ready)/?$')"
            - "!req.url.path.matches('^(/prefix)?(/k/[^/]+)?/[.]well-known/oauth-protected-resource(/.*)?$')"
          actions:
            - type: deny
              config:
                status_code: 404
