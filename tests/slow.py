"""Marks for the full-sized cases of tests. The Makefile's target must name the test's file."""

import os

import pytest

ONLY_IN_TEST_FAULTS = pytest.mark.skipif(
    "SPARRING_TEST_FAULTS" not in os.environ, reason="`make test-faults` runs it"
)
ONLY_IN_TEST_ORACLES = pytest.mark.skipif(
    "SPARRING_TEST_ORACLES" not in os.environ, reason="`make test-oracles` runs it"
)
