# docker build -f deploy/Dockerfile -t fraudstream .
# For amd64, arm64 and s390x. Python, NumPy and pandas are Debian's, which has them for s390x.
ARG BASE=debian:13.8-slim

FROM ${BASE} AS python
# The base's tag pins the release; Debian drops a package's old versions as it patches them.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates python3 python3-numpy python3-pandas \
 && rm -rf /var/lib/apt/lists/*
ENV PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 HOME=/tmp

FROM python AS tools
RUN apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/*
COPY . /source

FROM tools AS worker-files
RUN /source/deploy/dependencies.sh /opt/fraudstream "$(uname -m)" "$(py3versions -dv)" \
 && python3 -m pip install --no-cache-dir --no-deps --target /opt/fraudstream-own /source \
 && cp -r /opt/fraudstream-own/. /opt/fraudstream \
 && PYTHONPATH=/opt/fraudstream python3 -Pc "import models.engines._trees, stream.decode._gather"

FROM tools AS training-files
RUN python3 -m venv /opt/train \
 && /opt/train/bin/pip install --no-cache-dir --constraint /source/requirements.lock "/source[parquet,train]"

# docker build -f deploy/Dockerfile --target train -t fraudstream-train .   (not for s390x)
FROM python AS train
COPY --from=training-files /opt/train /opt/train
USER 10001
ENTRYPOINT ["/opt/train/bin/fraudstream"]

FROM tools AS registry-files
RUN python3 -m venv /opt/registry \
 && /opt/registry/bin/pip install --no-cache-dir --constraint /source/requirements.lock "/source[registry]"

# docker build -f deploy/Dockerfile --target registry -t fraudstream-registry .   (not for s390x)
FROM python AS registry
COPY --from=registry-files /opt/registry /opt/registry
USER 10001
ENTRYPOINT ["/opt/registry/bin/fraudstream"]
CMD ["worker"]

# Runs as any user id, on a read-only root. `replay` and `score` need a writable /tmp, and `dashboard`
# a writable --index.
FROM python AS worker
COPY --from=worker-files /opt/fraudstream /opt/fraudstream
ENV PYTHONPATH=/opt/fraudstream PATH=/opt/fraudstream/bin:$PATH
USER 10001
ENTRYPOINT ["python3", "-Pm", "fraudstream"]
CMD ["worker"]
