# The default target serves /models, with only the libraries that serving needs:
#   docker build --tag ranvier .
# The other has the whole command line:
#   docker build --tag ranvier-trainer --target trainer .
# docs/deployment.md shows their use, and scripts/check_image.py builds and runs both.

# Any image whose `python3` is 3.11 or later and has `venv`.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ONLY_BINARY=:all:
WORKDIR /source
# pip works from outside the environment, and so stays out of the images.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/ranvier
COPY requirements/serve.txt .
RUN /opt/pip/bin/pip --python /opt/ranvier install --quiet --no-deps --requirement serve.txt \
    && cd /opt/ranvier/lib/python3*/site-packages \
    && find numpy -type d -name tests -prune -exec rm -r {} + \
    && rm -rf onnxruntime/quantization onnxruntime/tools onnxruntime/transformers \
        onnxruntime/capi/libonnxruntime.so*
COPY . .
RUN /opt/pip/bin/pip --python /opt/ranvier install --quiet --no-deps .

FROM build AS build-trainer
RUN /opt/pip/bin/pip --python /opt/ranvier install --quiet --constraint requirements/dev.txt \
    ".[tune,cluster]"

FROM ${BASE} AS trainer
COPY --from=build-trainer /opt/ranvier /opt/ranvier
ENV PATH=/opt/ranvier/bin:$PATH HOME=/tmp
WORKDIR /work
USER 65532:65532
ENTRYPOINT ["ranvier"]

FROM ${BASE} AS server
COPY --from=build /opt/ranvier /opt/ranvier
COPY deploy/healthcheck.py /opt/ranvier/
# Inside a container, loopback would be out of reach; `--publish` decides who can call.
# With 0 workers, the server starts one for each core of the CPU quota.
ENV PATH=/opt/ranvier/bin:$PATH RANVIER_SERVE_PATH=/models RANVIER_SERVE_HOST=0.0.0.0 \
    RANVIER_SERVE_WORKERS=0
USER 65532:65532
EXPOSE 8000 8001
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "/opt/ranvier/healthcheck.py"]
ENTRYPOINT ["ranvier", "serve"]
