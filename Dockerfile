FROM python:3.11-slim-bookworm

# socat is for Compose's gateway to the inference replicas.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fairy-stockfish socat \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/sparring
COPY constraints.txt ./
# The CPU build of torch. Empty means pip's usual one, which on Linux has CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir -c constraints.txt ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch

# The dependencies alone first, so that a change to the source does not install them again.
COPY pyproject.toml ./
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; print(*p['dependencies'], *p['optional-dependencies']['llm'], sep='\n')" > /tmp/needs.txt \
    && pip install --no-cache-dir -c constraints.txt -r /tmp/needs.txt

RUN useradd --create-home --uid 1000 sparring \
    && install -d -o sparring -g sparring /runs /sweeps /home/sparring/.cache

COPY README.md ./
COPY src src
COPY services services
RUN pip install --no-cache-dir --no-deps .

# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV HOME=/home/sparring
WORKDIR /runs
ENTRYPOINT ["sparring"]
CMD ["--help"]
