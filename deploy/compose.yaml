# Ranvier and Prometheus on one machine, reachable from that machine alone. From this folder:
#   mkdir -m 700 secrets && openssl rand -hex 32 > secrets/token && chmod 644 secrets/token
#   MODELS=/path/to/models docker compose up --detach
name: ranvier

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  secrets: [token]

services:
  ranvier:
    <<: *confined
    build: ..
    environment:
      RANVIER_SERVE_TOKEN_FILE: /run/secrets/token
    ports: ["127.0.0.1:8001:8001", "127.0.0.1:8000:8000"]
    volumes:
      - type: bind
        source: ${MODELS:?set MODELS to the folder of models}
        target: /models
        read_only: true
    # Above the server's drain of 5 s plus its grace of 20 s.
    stop_grace_period: 30s

  prometheus:
    <<: *confined
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "metrics:/prometheus"]

secrets:
  token:
    file: secrets/token

volumes:
  metrics:
