"""AlphaZero's settings. The defaults suit Xiangqi with a tree search."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from sparring.config.plugin_slot import LOSS_SLOT, MAX_NAME, PluginSlot, network_slot
from sparring.config.section import Section

if TYPE_CHECKING:
    from sparring.games.game import Encoding

MAX_TREE_NODES = 4_000_000
ALPHA_BETA = "alpha_beta"


NETWORK_SLOT = network_slot("sparse", "resnet")
SEARCH_SLOT = PluginSlot(
    "search.method", ("gumbel", "puct", ALPHA_BETA), "search_options", "search", "sparring.searches"
)
PLUGIN_SLOTS = (NETWORK_SLOT, LOSS_SLOT, SEARCH_SLOT)


class NetworkShape(Section):
    kind: str = Field(
        "sparse",
        min_length=1,
        max_length=MAX_NAME,
        description="`sparse`, `resnet`, or a plug-in's name",
    )
    width: int = Field(
        256,
        ge=8,
        le=2048,
        description="the sparse network's embedding size, or the ResNet's channels",
    )
    blocks: int = Field(0, ge=0, le=100, description="the number of residual blocks in the ResNet")
    policy_head: Literal["dense", "convolutional"] = Field(
        "dense",
        description="the ResNet's; in Xiangqi it is `convolutional` unless you say otherwise",
    )
    extra_features: bool = Field(
        True, description="the sparse network also sees, in Xiangqi, how exposed each general is"
    )
    ending_features: bool = Field(
        True, description="with `extra_features`, it also sees exactly which pieces an ending has"
    )

    def sparse_inputs(self, encoding: "Encoding") -> "Encoding":
        if not self.extra_features:
            return encoding
        return encoding.with_extra_features(endings=self.ending_features)


class Search(Section):
    method: str = Field(
        "gumbel",
        min_length=1,
        max_length=MAX_NAME,
        description="self-play's search: `alpha_beta`, `gumbel`, `puct`, or a plug-in's name",
    )
    simulations: int = Field(
        16,
        ge=1,
        le=20_000,
        description="simulations per move in self-play; alpha-beta searches four nodes for each",
    )
    root_moves: int = Field(
        8,
        ge=1,
        le=256,
        description="Gumbel and alpha-beta: how many moves are sampled at the root to be searched",
    )
    random_moves: float = Field(
        0.03,
        ge=0,
        le=1,
        description="alpha-beta: the share of moves that are drawn from a flattened policy",
    )
    value_scale: float = Field(
        0.1,
        gt=0,
        le=10,
        description="Gumbel: `c_scale`, the weight of Q-values against the prior's logits",
    )
    foresee_wins: bool = Field(
        False, description="check each new node for a move that wins at once"
    )
    exploration: float = Field(
        1.5, gt=0, le=100, description="PUCT: the exploration constant `c_puct`"
    )
    noise_alpha: float = Field(
        0.2, ge=0.01, le=100, description="PUCT: alpha of the Dirichlet noise at the root"
    )
    noise_share: float = Field(
        0.25, ge=0, le=1, description="PUCT: the weight of that noise in the root's prior"
    )
    temperature: float = Field(
        1.0,
        ge=0,
        le=100,
        description="PUCT: the temperature at which early moves are sampled from visit counts",
    )
    temperature_plies: int = Field(
        30, ge=0, description="PUCT: moves are sampled for this many plies; then the best is played"
    )


class Selfplay(Section):
    games: int = Field(
        2048, ge=1, le=8192, description="games that each lane of a replica plays at once"
    )
    opening_plies: int = Field(
        8,
        ge=0,
        le=100,
        description="a game opens with 0 to this many random plies, which give no samples",
    )
    max_plies: int = Field(
        160, ge=2, le=2000, description="a self-play game is cut off after this many plies"
    )
    ending_share: float = Field(
        0.0, ge=0, le=1, description="Xiangqi: the share of games that begin from a random ending"
    )
    td_lambda: float = Field(
        0.8,
        ge=0,
        le=1,
        description="lambda of the TD(lambda) value target; 1 uses only the game's result",
    )
    material_weight: float = Field(
        0.1,
        ge=0,
        le=1,
        description="the weight of the material balance in value targets; 0 turns it off",
    )
    material_samples: int = Field(
        10_000_000, ge=0, description="that weight fades to 0 over this many samples; 0 is never"
    )


class AlphaZeroTraining(Section):
    batch_size: int = Field(1024, ge=2, le=65_536, description="samples per gradient step")
    samples_per_insert: float = Field(
        3.0,
        ge=0,
        le=1000,
        description="samples trained on per sample ingested; 0 removes the rate limit",
    )
    window: int = Field(
        1_000_000,
        ge=2,
        le=200_000_000,
        description="the replay buffer holds this many of the newest samples",
    )
    window_share: float = Field(
        0.12,
        gt=0,
        le=1,
        description="batches come from the newest samples, up to this fraction of all so far",
    )
    import_passes: float = Field(
        6.0,
        ge=0,
        le=10_000,
        description="epochs of pretraining on imported games, before self-play goes on",
    )
    min_samples: int = Field(
        4096, ge=1, description="samples to ingest before the first gradient step"
    )
    steps_per_version: int = Field(
        120, ge=1, description="gradient steps between two published weight versions"
    )
    # The rate decays without an end, and an average of the weights plays, so a run may stop at
    # any time.
    learning_rate: float = Field(
        4.5e-3, gt=0, le=10, description="AdamW's learning rate after the warm-up"
    )
    final_learning_rate: float = Field(
        1.5e-4,
        gt=0,
        le=10,
        description="the learning rate at the end of the schedule, and after it",
    )
    schedule_samples: int = Field(
        0,
        ge=0,
        description="the rate falls linearly over the second half of this many samples; 0 is never",
    )
    decay_samples: int = Field(
        2_000_000,
        ge=0,
        description="the rate is divided by `sqrt(1 + samples / decay_samples)`; 0 turns that off",
    )
    averaging: float = Field(
        0.015,
        ge=0,
        le=1,
        description="publish an average of the weights over this fraction of all steps; 0 is off",
    )
    warmup_steps: int = Field(
        20, ge=0, description="steps over which the learning rate rises from 0"
    )
    weight_decay: float = Field(0.01, ge=0, le=1, description="AdamW's weight decay")
    muon: bool = Field(
        True, description="update the sparse network's hidden layer by Muon instead of AdamW"
    )
    value_weight: float = Field(
        8.0, gt=0, le=1000, description="the weight of the value loss; the policy loss has weight 1"
    )
    mirror: bool = Field(
        True, description="reflect half of each batch, if the game has that symmetry"
    )
    gradient_clip: float = Field(
        5.0, ge=0, description="the largest gradient norm; 0 turns clipping off"
    )
    label_smoothing: float = Field(
        0.0,
        ge=0,
        lt=1,
        description="the fraction of each policy target that is spread over the legal moves",
    )
    backend: Literal["auto", "compiled", "torch"] = Field(
        "auto",
        description="what trains the sparse network; `auto` is `compiled`, unless "
        "`services.device` names a GPU",
    )
    mixed_precision: bool = Field(
        False, description="run the ResNet in bfloat16 on CUDA, in training and inference"
    )
    kl_target: float = Field(
        0.0,
        ge=0,
        description="adapt the learning rate to keep each step's KL near this; 0 turns it off",
    )
    entropy_guard: bool = Field(
        False, description="roll back a step that collapses the policy's entropy"
    )
    nonfinite_rollback: bool = Field(
        True, description="roll back after a NaN or an infinity; if false, stop the run"
    )
    check_targets: bool = Field(
        True, description="refuse policy targets that do not sum to 1 ± 0.01"
    )
    extra_loss: str = Field("", max_length=MAX_NAME, description="the name of a loss plug-in")

    @model_validator(mode="after")
    def _can_begin(self) -> Self:
        if self.window < max(self.min_samples, self.batch_size):
            raise ValueError(
                f"window ({self.window}) must hold min_samples ({self.min_samples}) "
                f"and batch_size ({self.batch_size})"
            )
        return self


class AlphaZeroSettings(Section):
    algorithm: Literal["alphazero"] = Field(
        "alphazero", description="the algorithm, which decides what the other keys are"
    )
    game: str = Field(
        "xiangqi", max_length=500, description="`xiangqi`, or an OpenSpiel game string"
    )
    network: NetworkShape = NetworkShape()
    search: Search = Search()
    selfplay: Selfplay = Selfplay()
    training: AlphaZeroTraining = AlphaZeroTraining()
    # Only the plug-in can validate these, and a process imports only the plug-ins that it runs.
    network_options: dict[str, Any] = Field({}, description="the network plug-in's own settings")
    loss_options: dict[str, Any] = Field({}, description="the loss plug-in's own settings")
    search_options: dict[str, Any] = Field({}, description="the search plug-in's own settings")

    def is_compiled(self, device: str) -> bool:
        """Whether the network is trained on the CPU by our own kernels, and not by torch."""
        if self.network.kind != "sparse":
            return False
        if self.training.backend == "auto":
            return not device.startswith("cuda")
        return self.training.backend == "compiled"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.network.kind == "sparse" and self.network.blocks:
            raise ValueError('network.blocks needs network.kind = "resnet"')
        if self.selfplay.games * self.search.simulations > MAX_TREE_NODES:
            raise ValueError(
                f"selfplay.games times search.simulations must be at most {MAX_TREE_NODES}"
            )
        return self
