"""The candidates of a half by name, in the order in which they are screened."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain, zip_longest

from . import dojo, written, written_unseen
from .case import Case, Half

WRITTEN = {"seen": written.CASES, "unseen": written_unseen.CASES}


def candidates(half: Half = "seen") -> dict[str, Callable[[], Case]]:
    """A case is built only when it is run, since AgentDojo's need that package."""
    own = [(case.name, lambda case=case: case) for case in WRITTEN[half]]
    borrowed = [(name, partial(dojo.build, name)) for name in dojo.NAMES[half]]
    return dict(filter(None, chain(*zip_longest(own[::2], own[1::2], borrowed))))
