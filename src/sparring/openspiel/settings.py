"""The settings of a run of AlphaZero in one of OpenSpiel's games."""

from types import MappingProxyType

from sparring.runs.alphazero import AlphaZeroRun


class SpielAlphaZeroRun(AlphaZeroRun):
    """Its defaults are those that suit Connect Four."""

    own_defaults = MappingProxyType(
        {
            "network": {"width": 128, "extra_features": False},
            "selfplay": {
                "games": 256,
                "opening_plies": 6,
                "max_plies": 500,  # a game that is cut off teaches nothing about who won
                "material_weight": 0.0,
            },
            "training": {
                "batch_size": 256,
                "samples_per_insert": 8.0,
                "window": 200_000,
                "min_samples": 1024,
                "steps_per_version": 50,
                "learning_rate": 1.5e-3,
                "schedule_samples": 1_000_000,
                "decay_samples": 0,
                "averaging": 0.0,
                "muon": False,
            },
        }
    )
