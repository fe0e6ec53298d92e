"""How much each edge would add to one DAG."""

from math import exp, inf, log1p

import numpy as np

from chaingraph.equivalence.posterior.sampler.state import (
    Known,
    Target,
    Walk,
    copy_family,
    flip,
    has,
    log_weight,
)
from chaingraph.scores.compiled.jit import kernel

IF_MOVED = 0.1
"""The share of its worth that an edge has if it needs another order."""

_SURE = 8.0  # a gain beyond this says no more


@kernel
def survey(walk: Walk, known: Known, target: Target, g: int, worth: np.ndarray) -> None:
    """Raise each edge's ``worth`` to what it has at the DAG ``g``.

    A family is tried as it is, and then with the variable's children as further parents. That shows
    what it would need later in the order, where a mere descendant adds nothing.
    """
    masks, f = walk.masks, len(walk.inside) - 1
    for v in target.movable:
        copy_family(walk, g + v, f)
        for share in 1.0, IF_MOVED:
            for u in range(len(worth) if share < 1 else 0):
                if has(masks, g + u, v) and not target.forbidden[u, v]:
                    flip(masks, f, u)
            own = log_weight(known, target, masks, f, v)
            for u in range(len(worth) if own > -inf else 0):
                ruled = u == v or target.forbidden[u, v] or target.required[u, v]
                if not ruled and (share < 1 or walk.place[g + u] < walk.place[g + v]):
                    flip(masks, f, u)
                    gain = log_weight(known, target, masks, f, v) - own
                    flip(masks, f, u)
                    gain = -gain if has(masks, f, u) else gain
                    worth[u, v] = max(worth[u, v], share * log1p(exp(min(gain, _SURE))))
