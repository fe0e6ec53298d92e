"""One output's lasso on its working set, solved exactly by an active-set method.

Direct solves do not slow down on nearly identical columns, as coordinate descent does.

The joint covariance W of outputs and inputs is held as ``sigma``, the covariance of the outputs
given the inputs, and ``vectors``, whose first q rows are the outputs' fitted values and whose other
rows are inputs. A *node* is a row of ``vectors``, and

    W[a, b] = vectors[a] . vectors[b] + (sigma[a, b] if both are outputs)

The rows of output j's band of ``sigma`` that come before j are not yet copied to the columns.
"""

from typing import NamedTuple

import numpy as np

from chaingraph.compiling import wide_vectors
from chaingraph.gaussian.solver.kernels.cholesky import admit, append, delete, factorise, substitute
from chaingraph.gaussian.solver.kernels.lanes import LANES, store, zeros
from chaingraph.gaussian.solver.kernels.rows import combine, dot, helper, signed, unsigned

_TOGETHER = 0.3  # nodes join at once if their violations are at least this share of the worst


class Joint(NamedTuple):
    sigma: np.ndarray
    vectors: np.ndarray
    q: int  # the nodes that ``sigma`` covers
    variances: np.ndarray
    dependent: float  # the share of a node's variance below which it is a combination of others
    noise: float  # of a slope, as a share of the output's variance
    tiny: float


class Edges(NamedTuple):
    """Each output's *entries*: its candidates, in the order of their nodes."""

    starts: np.ndarray
    nodes: np.ndarray
    targets: np.ndarray  # entries of S
    penalties: np.ndarray
    coefs: np.ndarray
    slack: np.ndarray  # what a slope is thought to lack of its penalty; inf while it is active
    slopes: np.ndarray


class Active(NamedTuple):
    """The entries in one output's regression. The *links* are those whose nodes are outputs."""

    factor: np.ndarray
    entries: np.ndarray
    nodes: np.ndarray
    signs: np.ndarray  # times the penalties
    coefs: np.ndarray
    goals: np.ndarray
    links: np.ndarray
    link_coefs: np.ndarray
    fit: np.ndarray  # the regression's row of ``vectors``
    row: np.ndarray  # and its row of ``sigma``


@helper
def lasso(j: int, joint: Joint, edges: Edges, active: Active, drift: float) -> tuple[int, bool]:
    """Improve output j's coefficients until they are exact. Return its number of links, and whether
    all its nodes were there before, with the same signs.

    A slope is taken to move by ``drift`` at most, and is not computed until that could matter.
    """
    begin, end, slack = unsigned(edges.starts[j]), unsigned(edges.starts[j + 1]), edges.slack
    k, links, zero = _resume(j, joint, edges, active), 0, signed(0)
    for rounds in range(3 * signed(end - begin), -1, -1):  # rounding could make it cycle
        k, links = _settle(edges, active, k), 0
        for t in range(k):
            active.links[links], active.link_coefs[links] = active.nodes[t], active.coefs[t]
            links += active.nodes[t] < joint.q
        combine(active.fit, joint.vectors, active.nodes[:k], active.coefs, zero, joint.tiny)
        combine(active.row, joint.sigma, active.links[:links], active.link_coefs, zero, joint.tiny)
        worst = 0.0
        for e in range(begin, end):
            if slack[e] < drift:
                a = edges.nodes[e]
                slope = edges.targets[e] - (active.row[0, a] if a < joint.q else 0)
                if joint.vectors.shape[1]:
                    slope -= dot(joint.vectors, a, active.fit, zero)
                edges.slopes[e], slack[e] = slope, edges.penalties[e] - abs(slope)
                worst = min(worst, slack[e])
        bar, before = min(_TOGETHER * worst, -joint.noise * joint.variances[j]), k
        if worst < bar and rounds:
            k = _grow(j, joint, edges, active, k, bar)
        if k == before:
            break
    steady = True
    for t in range(k):
        steady &= edges.coefs[active.entries[t]] * active.coefs[t] > 0
    for e in range(begin, end):
        edges.coefs[e], slack[e] = 0.0, slack[e] - drift
    for t in range(k):
        edges.coefs[active.entries[t]], slack[active.entries[t]] = active.coefs[t], 0.0
    return links, steady


@helper
def refresh(sigma: np.ndarray, a: int, j: int) -> None:
    """Give row a its entries from the rows of j's band that come before j."""
    for c in range(unsigned(j & -LANES), unsigned(j)):
        sigma[unsigned(a), c] = sigma[c, unsigned(a)]


@helper
def _resume(j: int, joint: Joint, edges: Edges, active: Active) -> int:
    """Factorise W on the nodes of the last answer; return how many are independent."""
    factor, nodes, k, links = active.factor, active.nodes, signed(0), 0
    for e in range(unsigned(edges.starts[j]), unsigned(edges.starts[j + 1])):
        coef, penalty = edges.coefs[e], edges.penalties[e]
        if (coef != 0 or penalty == 0) and k + 1 < len(nodes):
            active.entries[k], nodes[k], active.coefs[k] = e, edges.nodes[e], coef
            active.signs[k], edges.slack[e] = np.copysign(penalty, coef), np.inf
            k, links = k + 1, links + (edges.nodes[e] < joint.q)
    for s in range(k):
        for i in range(0, k + 1, LANES):
            store(factor, s, i, zeros(factor))
    if joint.vectors.shape[1]:
        _gram(factor, k, nodes, joint.vectors)
    for s in range(k):
        factor[s, k] = edges.targets[active.entries[s]] - active.signs[s]
    for s in range(unsigned(links)):
        refresh(joint.sigma, nodes[s], j)
        row = joint.sigma[nodes[s]]
        for t in range(s, unsigned(links)):
            factor[s, t] += row[unsigned(nodes[t])]
    factorise(factor, k, joint.dependent)
    for t in range(k - 1, -1, -1):
        if factor[t, t] == 0:
            k = _drop(edges, active, k, t)
    return k


@helper
def _gram(out: np.ndarray, k: int, nodes: np.ndarray, vectors: np.ndarray) -> None:
    """The products of k nodes, on and above the diagonal. Twelve share seven loads."""
    wide_vectors()
    for s in range(0, k, 3):
        e, f, g = nodes[s], nodes[min(s + 1, k - 1)], nodes[min(s + 2, k - 1)]
        for t in range(s, k, 4):
            a, b = nodes[t], nodes[min(t + 1, k - 1)]
            c, d = nodes[min(t + 2, k - 1)], nodes[min(t + 3, k - 1)]
            ea = eb = ec = ed = fa = fb = fc = fd = ga = gb = gc = gd = vectors.dtype.type(0)
            for i in range(vectors.shape[1]):
                w, x, y, z = vectors[a, i], vectors[b, i], vectors[c, i], vectors[d, i]
                v = vectors[e, i]
                ea, eb, ec, ed = ea + v * w, eb + v * x, ec + v * y, ed + v * z
                v = vectors[f, i]
                fa, fb, fc, fd = fa + v * w, fb + v * x, fc + v * y, fd + v * z
                v = vectors[g, i]
                ga, gb, gc, gd = ga + v * w, gb + v * x, gc + v * y, gd + v * z
            out[s, t], out[s, t + 1], out[s, t + 2], out[s, t + 3] = ea, eb, ec, ed
            out[s + 1, t], out[s + 1, t + 1], out[s + 1, t + 2], out[s + 1, t + 3] = fa, fb, fc, fd
            out[s + 2, t], out[s + 2, t + 1], out[s + 2, t + 2], out[s + 2, t + 3] = ga, gb, gc, gd


@helper
def _drop(edges: Edges, active: Active, k: int, gone: int) -> int:
    delete(active.factor, k, gone)
    edges.slack[active.entries[gone]] = 0.0
    for t in range(gone, k - 1):
        active.entries[t], active.nodes[t] = active.entries[t + 1], active.nodes[t + 1]
        active.signs[t], active.coefs[t] = active.signs[t + 1], active.coefs[t + 1]
    return k - 1


@helper
def _settle(edges: Edges, active: Active, k: int) -> int:
    """Minimise with the signs held, dropping the nodes that reach zero; return how many stay."""
    coefs, goals = active.coefs, active.goals
    while True:
        substitute(active.factor, k, goals)
        step, gone = 1.0, k
        for t in range(k):
            if goals[t] * active.signs[t] < 0 and coefs[t] / (coefs[t] - goals[t]) < step:
                step, gone = coefs[t] / (coefs[t] - goals[t]), t
        for t in range(k):
            coefs[t] = goals[t] + (1 - step) * (coefs[t] - goals[t])
        if gone == k:
            return k
        k = _drop(edges, active, k, gone)


@helper
def _grow(j: int, joint: Joint, edges: Edges, active: Active, k: int, bar: float) -> int:
    """Add the entries whose slack is below the bar, worst first, if each helps beside the rest."""
    factor, slack, before = active.factor, edges.slack, k
    while k + 1 < len(active.nodes):
        e, least = -1, bar
        for other in range(unsigned(edges.starts[j]), unsigned(edges.starts[j + 1])):
            if slack[other] < least:
                e, least = signed(other), slack[other]
        if e < 0:
            break
        a, sign, slack[e] = edges.nodes[e], np.copysign(edges.penalties[e], edges.slopes[e]), 0.0
        active.entries[k], active.nodes[k], active.signs[k], active.coefs[k] = e, a, sign, 0.0
        if a < joint.q:
            refresh(joint.sigma, a, j)
        for t in range(k + 1):
            b = active.nodes[t]
            factor[k, t] = dot(joint.vectors, a, joint.vectors, b) if joint.vectors.size else 0
            if max(a, b) < joint.q:
                factor[k, t] += joint.sigma[a, b]
        factor[k, k + 1] = edges.targets[e] - sign
        independent = append(factor, k, joint.dependent)
        # A dependent node has a tiny pivot: the long step that follows swaps another node out.
        if factor[k, k + 1] * edges.slopes[e] > 0 and (independent or (k == before and sign != 0)):
            admit(factor, k)
            k, slack[e] = k + 1, np.inf
            if not independent:
                break
    return k
