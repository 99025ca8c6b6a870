# Under Compose the agent reads this after ngrok.yml, because the bridge is then in
# another container. A list is replaced whole, so the policy is here again.
# Put your own domain in `url`.
version: 3

agent:
  log: stdout
  log_format: json

endpoints:
  - name: aipi-bridge
    url: https://NAME.ngrok-free.app
    upstream:
      url: http://bridge:39895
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
