# Keeps the queue in PostgreSQL instead of SQLite. Set POSTGRES_PASSWORD in .env, and:
#   docker compose -f compose.yaml -f compose.postgres.yaml up -d --build
services:
  poing:
    environment:
      POING_DATABASE_URL: postgres://poing@postgres/poing
      # Apart from the URL, where it would have to be escaped.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: poing
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, on which the first start's temporary server does not listen.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, poing]
      interval: 5s
      retries: 12

volumes:
  postgres:
