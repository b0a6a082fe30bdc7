# An S3 server, a frontend and three backends. docs/operating.md shows how to make the .env file that this needs.
name: grebe

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: grebe
  AWS_SECRET_ACCESS_KEY: ${STORE_SECRET:?Set it in deploy/.env}

x-node-settings: &node-settings
  <<: *store-keys
  AWS_ENDPOINT_URL: http://store:8333
  AWS_EC2_METADATA_DISABLED: "true"
  GREBE_WAREHOUSE: s3://lake/warehouse
  GREBE_HOST: 0.0.0.0
  GREBE_MEMORY: ${GREBE_MEMORY:-2GiB}
  GREBE_CLUSTER_SECRET: ${GREBE_CLUSTER_SECRET:?Set it in deploy/.env}

x-grebe: &grebe
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true

x-node: &node
  <<: *grebe
  restart: unless-stopped
  stop_grace_period: 30s

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 12

services:
  store:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command:
      [
        server,
        -s3,
        -dir=/data,
        -ip=store,
        -ip.bind=0.0.0.0,
        -volume.max=0,
        -master.volumeSizeLimitMB=1024,
        -s3.port.iceberg=0,
      ]
    environment: *store-keys
    volumes: ["lake:/data"]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://store:8333/healthz"]

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c]
    command:
      - >-
        echo s3.bucket.list | weed shell -master=store:9333 | grep -qw lake ||
        echo s3.bucket.create -name lake | weed shell -master=store:9333
    depends_on:
      store: { condition: service_healthy }

  backend:
    <<: *node
    command: [backend]
    environment:
      <<: *node-settings
      GREBE_CACHE_DIR: /app/cache
    # Each replica gets a volume of its own.
    volumes: [/app/cache]
    deploy:
      replicas: 3
    depends_on:
      bucket: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8040/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

  frontend:
    <<: *node
    command: [frontend, --mysql-port=9030, "--backend-dns=http://backend:8040"]
    environment:
      <<: *node-settings
      GREBE_ADMIN_PASSWORD: ${GREBE_ADMIN_PASSWORD:?Set it in deploy/.env}
    ports: ["127.0.0.1:8030:8030", "127.0.0.1:9030:9030"]
    depends_on:
      backend: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8030/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

  bench:
    <<: *grebe
    profiles: [bench]
    working_dir: /app/results
    command: [bench, --out=.]
    environment:
      GREBE_URL: http://frontend:8030
      GREBE_USER: admin
      GREBE_PASSWORD: ${GREBE_ADMIN_PASSWORD:?Set it in deploy/.env}
    volumes: ["results:/app/results"]
    depends_on:
      frontend: { condition: service_healthy }

volumes:
  lake:
  results:
