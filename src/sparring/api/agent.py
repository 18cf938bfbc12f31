"""A trained agent, in this process."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparring.algorithms.algorithm import (
    DEFAULT_ANALYSIS_SIMULATIONS,
    DEFAULT_LINES,
    MAX_LINES,
    MAX_SIMULATIONS,
    Analysis,
    EncodedPosition,
    Question,
    RangeStrategy,
)
from sparring.api.arguments import PathLike, move_list, text, whole_number
from sparring.config.setting_tables import parsed
from sparring.errors import InputError
from sparring.players.baselines import baseline_names
from sparring.players.registry import model_spec
from sparring.players.specs import ModelSpec
from sparring.runs.settings import Services

if TYPE_CHECKING:
    from sparring.networks.portable import PortableModule


class Agent:
    """One weight version, which `load` returns. It keeps working if its run is deleted."""

    def __init__(self, spec: ModelSpec, device: str) -> None:
        self.name = spec.label
        self.game = spec.model.settings.game
        self.version = spec.model.version
        self.samples = spec.model.samples
        self._spec = spec
        self._device = device
        self._model = spec.load(device)

    def __reduce__(self) -> tuple[type["Agent"], tuple[ModelSpec, str]]:
        """For process pools: the rules and the network are built again from the weights."""
        return Agent, (self._spec, self._device)

    def __repr__(self) -> str:
        return f"<Agent {self.name}: {self.game}, version {self.version}, {self.samples:,} samples>"

    def analyze(
        self,
        moves: Iterable[str | int] = (),
        *,
        fen: str = "",
        hole: str = "",
        board: str = "",
        simulations: int | None = None,
        movetime: int | None = None,
        lines: int = DEFAULT_LINES,
    ) -> Analysis:
        """Its evaluation of each move, best first, as the `Analyze` RPC gives it.

        `moves` are played from `fen`, or from the start. Hold'em also takes the `hole` cards of
        the player to act and the `board`. `simulations` is by default the spec's, or else 200.
        In Xiangqi, `movetime` gives the engine's search so many milliseconds instead, and the
        moves may be in ICCS, WXF or Chinese. In a board game, the best `lines` moves each come
        with the play that is expected after them.
        """
        if simulations is not None and movetime is not None:
            raise InputError("give simulations or movetime, not both")
        if simulations is None and movetime is None:
            movetime = self._spec.options.get("movetime")
        if simulations is None:
            simulations = self._spec.options.get("simulations", DEFAULT_ANALYSIS_SIMULATIONS)
        question = Question(
            text("fen", fen),
            move_list(moves),
            whole_number("simulations", simulations, 1, MAX_SIMULATIONS),
            text("hole", hole),
            text("board", board),
            0 if movetime is None else whole_number("movetime", movetime, 1),
            lines=whole_number("lines", lines, 1, MAX_LINES),
        )
        return self._model.analyse(question)

    def strategy(self, *, board: str = "", moves: Iterable[str] = ()) -> RangeStrategy:
        """What a hold'em agent does with each of the 1,326 holes, on a board after some betting."""
        question = Question("", move_list(moves), 1, board=text("board", board))
        return self._model.analyse_range(question)

    def module(self) -> "PortableModule":
        """A new copy of its network, as a `torch.nn.Module` on the CPU, in `eval()` mode.

        It takes the arrays that its `inputs` name, as tensors. docs/research.md has the layouts.
        """
        return self._spec.inspectable().module(self._spec.model.weights)

    def encode(
        self, moves: Iterable[str | int] = (), *, fen: str = "", hole: str = "", board: str = ""
    ) -> EncodedPosition:
        """A position, named as in `analyze`, as the inputs of `module` and of an ONNX file."""
        cards = text("hole", hole), text("board", board)
        question = Question(text("fen", fen), move_list(moves), 1, *cards)
        question = self._model.in_own_notation(question)
        return self._spec.inspectable().encode(self._model.predictor, question)

    def as_policy(self) -> Any:
        """An `open_spiel.python.policy.Policy`, whose `game` is OpenSpiel's version of this one."""
        from sparring.openspiel.agent_policy import AgentPolicy

        return AgentPolicy(self._spec.model.settings.game_entry(), self._analyse)

    def as_bot(self, seed: int | None = None) -> Any:
        """A `pyspiel.Bot` that samples from `as_policy`, in whichever seat it is asked to move."""
        from sparring.openspiel.agent_policy import PolicyBot

        return PolicyBot(self.as_policy(), None if seed is None else whole_number("seed", seed, 0))

    def _analyse(self, question: Question) -> Analysis:
        return self.analyze(
            question.moves,
            hole=question.hole,
            board=question.board,
            simulations=question.simulations or None,
            lines=1,
        )


def load(spec: PathLike, *, device: str = "auto") -> Agent:
    """Read `RUN`, `RUN:best`, `RUN:first`, `RUN:v13`, a checkpoint or a model file.

    It starts no service and changes nothing in the run. `device` is "auto", "cpu" or "cuda:N".
    """
    name = text("spec", spec)
    if name in baseline_names() and not Path(name).exists():
        raise InputError(f"{name} has no network to load; give its name to sparring.match")
    chosen = parsed(Services, {"device": str(device)}, "load", "docs/python.md").device
    return Agent(model_spec(name), chosen)
