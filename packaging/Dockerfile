# NOT BUILT OR TESTED: the project's checks run no container engine. docs/install.md says how to use the image.
#
#   docker build -f packaging/Dockerfile --build-arg SKEP_COMMIT="$(git rev-parse --short=12 HEAD)" -t skep .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
ARG SKEP_COMMIT
RUN cargo build --locked --workspace --profile dist

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10432 skep \
    && useradd --uid 10432 --gid skep --home-dir /var/lib/skep skep \
    && install -d -o skep -g skep -m 750 /var/lib/skep
COPY --from=build /src/target/dist/skep /usr/local/bin/
COPY LICENSE /usr/share/skep/
COPY examples /usr/share/skep/examples

USER 10432:10432
# Every command finds the warehouse here, as ./warehouse.
WORKDIR /var/lib/skep
VOLUME /var/lib/skep
EXPOSE 10432
ENTRYPOINT ["skep"]
# A published port is beyond loopback, so this starts only once the warehouse has a user and the certificate is mounted.
CMD ["serve", "--host", "0.0.0.0", "--tls-cert", "/etc/skep/tls/server.crt", "--tls-key", "/etc/skep/tls/server.key"]
