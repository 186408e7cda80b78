# The serving image: no trainer's libraries, and no compiler.
#   docker build --tag ranvier .
#   docker run --publish 127.0.0.1:8001:8001 --volume "$PWD/models:/models:ro" ranvier
FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/ranvier
COPY requirements/serve.txt .
RUN /opt/ranvier/bin/pip install --no-cache-dir --no-deps --requirement serve.txt
COPY . .
RUN /opt/ranvier/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/ranvier /opt/ranvier
# Inside a container, loopback would be out of reach; `--publish` decides who can call.
ENV PATH=/opt/ranvier/bin:$PATH RANVIER_SERVE_HOST=0.0.0.0 RANVIER_SERVE_PATH=/models
USER 65532:65532
EXPOSE 8000 8001
ENTRYPOINT ["ranvier", "serve"]
