# From the repository's root:
#   docker build -f deploy/Dockerfile --build-arg VERSION=$(git rev-parse --short HEAD) -t aftersave .
FROM golang:1.27-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=docker
RUN VERSION=$VERSION scripts/dist.sh "linux/$(go env GOARCH)" \
 && mkdir /out \
 && tar -C /out --strip-components=1 -xzf dist/*.tar.gz

# Debian rather than scratch, because libjpeg-turbo is loaded at run time.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl libturbojpeg0 libheif1 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-create-home aftersave \
 && install -d -o aftersave -g aftersave -m 700 /data
COPY --from=build /out/aftersave /usr/local/bin/
COPY --from=build /out/LICENSE /out/THIRD_PARTY_NOTICES.md /usr/share/doc/aftersave/
COPY --from=build /out/licenses /usr/share/doc/aftersave/licenses
USER 10001
ENV AFTERSAVE_DATA=/data AFTERSAVE_LISTEN=:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["aftersave"]
CMD ["serve"]
