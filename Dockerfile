# For a GPU, build with --build-arg TORCH=cu130, or whichever CUDA build of PyTorch suits the host's driver.
FROM python:3.11-slim-bookworm AS build
ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/keyplan/bin:$PATH
# PyTorch comes first, so that its large layer outlives changes to the source.
RUN python -m venv /opt/keyplan \
    && pip install --index-url "https://download.pytorch.org/whl/${TORCH}" torch==2.14.1 torchvision==0.29.1
WORKDIR /source
COPY . .
# The versions stand in pyproject.toml.
# hadolint ignore=DL3013
RUN pip install ".[server,postgres,ray]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home keyplan && install -d -o keyplan -g keyplan -m 700 /data
COPY --from=build /opt/keyplan /opt/keyplan
ENV PATH=/opt/keyplan/bin:$PATH \
    KEYPLAN_DATA_DIR=/data/keyplan \
    HF_HOME=/data/models \
    NUMBA_CACHE_DIR=/data/compiled
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=4)"]
# Listening beyond loopback needs KEYPLAN_API_KEY; without it the container ends with a message that says so.
CMD ["keyplan", "serve", "--host", "0.0.0.0"]
