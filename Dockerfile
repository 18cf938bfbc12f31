FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends fairy-stockfish \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/sparring
COPY constraints.txt ./
# The CPU build of torch. Empty means pip's usual one, which on Linux has CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir -c constraints.txt ${TORCH_INDEX:+--index-url $TORCH_INDEX} torch

# The dependencies alone first, so that a change to the source does not install them again.
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > /tmp/needs.txt \
    && pip install --no-cache-dir -c constraints.txt -r /tmp/needs.txt

COPY README.md ./
COPY src src
COPY services services
RUN pip install --no-cache-dir --no-deps .

RUN useradd --create-home --uid 1000 sparring \
    && mkdir /runs \
    && chown sparring /runs
USER sparring
WORKDIR /runs
ENTRYPOINT ["sparring"]
CMD ["--help"]
