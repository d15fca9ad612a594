# An API, two worker processes, MySQL and Redis on one machine. See docs/deployment.md.
name: aftersave

x-aftersave: &aftersave
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  environment:
    AFTERSAVE_MYSQL: aftersave:${MYSQL_PASSWORD:?put MYSQL_PASSWORD in deploy/.env}@tcp(mysql:3306)/aftersave
    AFTERSAVE_REDIS: redis://redis:6379
  # The images and the generated token, shared by every process.
  volumes: [data:/data]
  logging:
    driver: local

services:
  api:
    <<: *aftersave
    command: [serve, --workers=0]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      mysql: {condition: service_healthy}
      redis: {condition: service_started}

  worker:
    <<: *aftersave
    command: [work]
    deploy:
      replicas: 2
    # `work` never creates the tables.
    depends_on:
      api: {condition: service_healthy}

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: aftersave
      MYSQL_USER: aftersave
      MYSQL_PASSWORD: ${MYSQL_PASSWORD}
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes: [mysql:/var/lib/mysql]
    # Over TCP, since the server that sets up a new volume listens only on its socket.
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]
      interval: 5s
      start_period: 2m

  # Everything in Redis can be rebuilt from MySQL, so it keeps nothing on disk.
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]

volumes:
  data:
  mysql:
