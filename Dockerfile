FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26.12 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY deploy deploy
RUN mkdir -p /out/lib && mkdir -m 700 /out/lib/aipi-bridge && go run ./deploy/notices /out/THIRD_PARTY_NOTICES.txt
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X aipibridge/internal/app.Version=$VERSION" -o /out/aipi-bridge ./cmd/bridge

FROM scratch
LABEL org.opencontainers.image.title="AIPI bridge" \
      org.opencontainers.image.description="Seven Bot Army tools for MCP clients"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/aipi-bridge /usr/local/bin/aipi-bridge
COPY --from=build /out/THIRD_PARTY_NOTICES.txt /usr/share/doc/aipi-bridge/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/lib/ /var/lib/
ENV PATH=/usr/local/bin \
    AIPI_BRIDGE_MCP_HOST=0.0.0.0 \
    AIPI_BRIDGE_MCP_STATE_DIR=/var/lib/aipi-bridge
USER 65532:65532
VOLUME /var/lib/aipi-bridge
EXPOSE 39895
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s CMD ["aipi-bridge", "health"]
ENTRYPOINT ["aipi-bridge"]
CMD ["serve"]
