"""The search for the causes of a decision: small passes over one oracle.

The oracle samples the model with some leaves of the request removed. Nothing here knows of HTTP
or of any dialect. Three invariants hold throughout:

1. A cause is reported only after `confirm` accepted it on samples drawn for that one test. Every
   other pass only proposes, so a wrong model of the search costs samples and never truth.
2. Each request follows from the replies before it. The budget only decides where the search ends.
   A repeat therefore finds all its samples in the cache, and a larger budget continues a smaller.
3. A request that the provider refuses says nothing about the decision.
"""

from agentwire.experiments.why.attribution.model import (
    Claim,
    Decision,
    Leaf,
    Need,
    Observation,
    Outcome,
    Trial,
)
from agentwire.experiments.why.attribution.search import Adviser, search
from agentwire.experiments.why.attribution.trials import Refused, Stopped, Trials

__all__ = [
    "Adviser",
    "Claim",
    "Decision",
    "Leaf",
    "Need",
    "Observation",
    "Outcome",
    "Refused",
    "Stopped",
    "Trial",
    "Trials",
    "search",
]
