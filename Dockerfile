# The small install, as a user of its own. docs/install.md shows how to run it.
FROM python:3.14-slim-trixie

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libportaudio2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --groups audio --home-dir /var/lib/sopd sopd \
    && install --directory --owner sopd --group sopd --mode 700 /var/lib/sopd

COPY requirements.lock /usr/src/sopd/
RUN python3 -m venv /opt/sopd \
    && /opt/sopd/bin/pip install --no-cache-dir --no-deps --requirement /usr/src/sopd/requirements.lock
COPY . /usr/src/sopd/
RUN /opt/sopd/bin/pip install --no-cache-dir --no-deps /usr/src/sopd

ENV PATH=/opt/sopd/bin:$PATH
USER 10001
WORKDIR /var/lib/sopd
# The home folder: enrolled people, the history and the cache.
VOLUME /var/lib/sopd
EXPOSE 8080
# It fails when /healthz would, and needs no web service.
HEALTHCHECK --interval=30s --timeout=15s --start-period=60s \
    CMD sopd status --json | grep --quiet '"problems": *\[\]'
ENTRYPOINT ["sopd"]
CMD ["run"]
