"""How far the learner has read the experience stream. It is part of every checkpoint."""

from pydantic import BaseModel


class Progress(BaseModel):
    samples: int = 0
    chunks: int = 0
    refused: dict[str, int] = {}  # chunks, by reason
    lost_samples: int = 0
    epoch: str = ""  # names the stream, which is a new one if Redis came back empty
    cursor: str = "0-0"  # the last entry read
    position: int = 0  # the stream's own count of samples, at the cursor
    sequences: dict[str, int] = {}  # each producer's last chunk, most recently heard last
    metrics: dict[str, float] = {}
