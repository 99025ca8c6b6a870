# The bridge and the ngrok agent. docs/install.md makes the files that this needs.
# No port is published: the tunnel is the only way in.
name: aipi-bridge

x-confined: &confined
  # A secret keeps its file's owner and mode, so both run as that owner.
  user: ${BRIDGE_USER:?set it in .env to the uid:gid that owns secrets/ and state/}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  logging:
    driver: local # rotates, which the default driver does not

services:
  bridge:
    <<: *confined
    build: ../..
    environment:
      NATS_URL: ${NATS_URL:?set it in .env to the address of the broker}
      # The zone of due dates. Without it they follow the host's, which is mounted below.
      TZ: ${TZ:-}
      # With it, the bridge checks the tunnel.
      AIPI_BRIDGE_MCP_PUBLIC_URL: ${PUBLIC_URL:-}
      AIPI_BRIDGE_MCP_TOKEN_FILE: /run/secrets/token
      # For a Prometheus on this network.
      AIPI_BRIDGE_MCP_ADMIN_ADDR: 0.0.0.0:39896
      AIPI_BRIDGE_MCP_TRUSTED_PROXIES: &agent 172.29.95.3
    secrets: [token]
    volumes:
      - /etc/localtime:/etc/localtime:ro
      - type: bind
        source: ./state
        target: /var/lib/aipi-bridge
        bind: {create_host_path: false} # Docker would make it root's
    extra_hosts: ["host.docker.internal:host-gateway"]
    stop_grace_period: 30s
    networks:
      default: {ipv4_address: 172.29.95.2}

  ngrok:
    <<: *confined
    image: ngrok/ngrok:3-alpine
    # Past the image's start-up script, which writes to its home folder.
    entrypoint: [ngrok]
    command: [start, --all, --config, "/etc/ngrok/ngrok.yml,/etc/ngrok/ngrok.compose.yml,/run/secrets/authtoken.yml"]
    secrets:
      - {source: authtoken, target: authtoken.yml}
    volumes:
      - ./ngrok.yml:/etc/ngrok/ngrok.yml:ro
      - ./ngrok.compose.yml:/etc/ngrok/ngrok.compose.yml:ro
    depends_on:
      bridge: {condition: service_healthy}
    networks:
      default: {ipv4_address: *agent}

secrets:
  token: {file: ./secrets/token}
  authtoken: {file: ./secrets/authtoken.yml}

networks:
  default:
    ipam:
      config:
        # Other containers draw from ip_range, so none can take the agent's address.
        - {subnet: 172.29.95.0/27, ip_range: 172.29.95.16/28, gateway: 172.29.95.1}
