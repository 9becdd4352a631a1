# cp poing.env .env, put a provider's key in it, and: docker compose up -d --build
name: poing

services:
  poing:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file:
      - path: .env
        required: false
    environment:
      # The port and the volume below depend on these, so .env cannot change them.
      POING_LISTEN: ":8080"
      POING_DATA_DIR: /var/lib/poing/data
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/var/lib/poing
    restart: unless-stopped
    init: true
    stop_grace_period: 1m # longer than --drain

    # Docker's defaults forbid what bubblewrap does. Repositories' code runs
    # inside bubblewrap, under Poing's own filter of system calls.
    security_opt:
      - seccomp=unconfined # to make namespaces
      - apparmor=unconfined # to mount in them
      - systempaths=unconfined # to mount a new /proc
      - no-new-privileges=true
    cap_drop: [ALL]
    read_only: true
    tmpfs: [/tmp]

    # Hard ceilings above the sandbox's own limits, for the default four workers.
    mem_limit: 18g
    pids_limit: 32768

volumes:
  data:
