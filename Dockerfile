# Untested: no Docker engine has built this file. docs/installing.md says what has been run, and how to use the image.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /sinter
COPY . .
RUN make deb

FROM debian:12-slim
RUN --mount=from=build,source=/sinter/build/deb,target=/mnt \
    apt-get update && apt-get install -y --no-install-recommends /mnt/sinter_*.deb && rm -rf /var/lib/apt/lists/* && \
    useradd --uid 10001 --create-home --home-dir /var/lib/sinter --skel /dev/null sinter
USER 10001
WORKDIR /var/lib/sinter
ENV SINTER_STATE=/var/lib/sinter/state
VOLUME /var/lib/sinter
EXPOSE 8181
ENTRYPOINT ["sinter"]
CMD ["--help"]
