"""Answers `Analyze`: by the algorithm's own search, or for a time by the engine's."""

import dataclasses
from collections.abc import Callable

from sparring.algorithms.algorithm import MAX_MOVETIME, Algorithm, Analysis, Question
from sparring.errors import InputError
from sparring.runtime.predictor import Interruptible, LocalPredictor
from sparring.xiangqi.engine.limits import NO_SEARCH, first_searched_street


def answer(
    algorithm: Algorithm,
    predictor: LocalPredictor,
    question: Question,
    on_step: Callable[[], None] = lambda: None,
) -> Analysis:
    """`on_step` is called often. It may sleep, or raise to cancel."""
    if not question.movetime:
        street = first_searched_street(question.search or "none")
        analysis = algorithm.analyse(Interruptible(predictor, on_step), question)
        if street != NO_SEARCH:
            from sparring.holdem.search.analysis import SearchAnalyser  # brings in the solver

            analyser = SearchAnalyser(algorithm, predictor, street, on_step)
            analysis = analyser.revised(analysis, question)
        return dataclasses.replace(analysis, version=predictor.version)
    if question.movetime > MAX_MOVETIME:
        raise InputError(f"movetime must be at most {MAX_MOVETIME:,} milliseconds")
    from sparring.xiangqi.engine.analysis import analyse_for  # brings in Xiangqi's rules

    return analyse_for(predictor, question, on_step)
