FROM golang:1.26.8-alpine AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /countersign ./cmd/countersign

# It holds no Postgres, so its configuration must name one.
FROM alpine:3.22.2
RUN adduser -D -u 10001 countersign && install -d -o countersign -m 700 /data /keys
COPY --from=build /countersign /usr/local/bin/
USER 10001
EXPOSE 9753
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:9753/health"]
ENTRYPOINT ["countersign", "--data", "/data"]
CMD ["serve", "--config", "/etc/countersign/agent.toml"]
