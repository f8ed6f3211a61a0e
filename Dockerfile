FROM python:3.11.14-slim-bookworm AS build
RUN python -m venv /opt/trustmon
COPY pyproject.toml README.md /source/
COPY monitor /source/monitor
COPY replay /source/replay
RUN /opt/trustmon/bin/pip install --no-cache-dir /source

FROM python:3.11.14-slim-bookworm
COPY --from=build /opt/trustmon /opt/trustmon
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --create-home trustmon && install -d -o trustmon /tokens
USER 10001
WORKDIR /home/trustmon
ENV PATH=/opt/trustmon/bin:$PATH NUMBA_CACHE_DIR=/home/trustmon/.cache/numba PYTHONUNBUFFERED=1
# Compile the kernels now, so that a new worker starts learning at once.
RUN trustmon compile
EXPOSE 9480
CMD ["trustmon", "--help"]
