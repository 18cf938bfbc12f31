"""The `Solve` RPC."""

from collections.abc import Callable

from sparring.errors import StoppedError
from sparring.holdem.solver.spot import SERVER_BYTES, Spot, SpotSolver
from sparring.v1.evaluator_pb2 import HoleStrategy, SolveRequest, SolveResponse


def solve(request: SolveRequest, is_wanted: Callable[[], bool]) -> SolveResponse:
    def on_progress(_: float) -> None:
        if not is_wanted():
            raise StoppedError("the client has gone")

    sizes = request.bets or Spot.bets, request.raises or Spot.raises
    target = request.target or Spot.target
    spot = Spot(request.board, request.pot, request.stack, *sizes, request.ranges, target)
    (solver := SpotSolver(spot, SERVER_BYTES)).lines.to_decision(request.moves)
    found = solver.solve(on_progress).to_dict(request.moves)
    at = found.pop("strategy")
    rows = zip(at["holes"], at["weights"], at["values"], at["probabilities"], strict=True)
    holes = [HoleStrategy(hole=h, weight=w, value=v, probabilities=p) for h, w, v, p in rows]
    return SolveResponse(**found, player=at["player"], actions=at["actions"], strategy=holes)
