"""A fitted chain graph as a probability distribution, in any one set of units.

Each modelled layer y is Gaussian given its parents x and the covariates c, with precision L and

    mean = intercept + G c + B x,    B = L^-1 weights (CGGM) or B = weights (MRCE).

B is dense for a CGGM, so it is applied and never formed.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.factoring.inverse import Factor
from chaingraph.gaussian.solver.models import LAYER_MODELS, LayerModel
from chaingraph.gaussian.solver.problem import Solution, in_units
from chaingraph.tables.prepare.layered.arrays import gaps_in

Values = Mapping[str, np.ndarray]
"""Samples by columns for each layer: float64 with NaN for a gap, or int8 with ``GAP``."""

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class _Layer:
    """Named columns, with their means and standard deviations in the training data."""

    name: str
    columns: tuple[str, ...]
    means: np.ndarray
    scales: np.ndarray

    def labels(self, columns: np.ndarray) -> np.ndarray:
        return np.array([self.columns[j] for j in columns], dtype=object)

    def given(self) -> "Given":
        return Given(self.name, self.columns, self.means, self.scales)


@dataclass(frozen=True, eq=False)
class Given(_Layer):
    """A layer that is not modelled. Its gaps stand for ``means``."""

    def modelled(self, parents: tuple[str, ...], n_inputs: int, layer_model: str) -> "Component":
        """The same columns as a modelled layer with no edges and no covariates."""
        q = len(self.scales)
        precision = sparse.csr_array((self.scales**-2.0, np.arange(q), np.arange(q + 1)), (q, q))
        empty = sparse.csr_array((q, n_inputs)), self.means, np.empty((q, 0)), np.empty(0)
        named = self.name, self.columns, self.means, self.scales
        return Component(*named, parents, precision, *empty, layer_model)


@dataclass(frozen=True, eq=False)
class Component(_Layer):
    """A modelled layer. Its sparse matrices store no zeros."""

    parents: tuple[str, ...]
    precision: sparse.csr_array
    weights: sparse.csr_array  # columns by the parents' columns, side by side
    intercept: np.ndarray
    covariate_coef: np.ndarray  # columns by covariates
    covariate_means: np.ndarray  # in the samples of its fit
    layer_model: str

    @property
    def model(self) -> LayerModel:
        return LAYER_MODELS[self.layer_model]

    def solved(self, solution: Solution, inputs: Inputs, offsets: np.ndarray) -> "Component":
        """This layer with a solution on the standardised scale, given its outputs' ``offsets``."""
        push, scales = solution.direct @ inputs.offsets(), self.scales
        if solution.direct.nnz:
            push = self.model.spread(Factor(solution.precision), push)
        offsets = scales[:, None] * (offsets - push)
        rows = scales / self.model.per_unit(scales**-2.0)
        return replace(
            self,
            precision=in_units(solution.precision, 1 / scales, 1 / scales),
            weights=in_units(solution.direct, rows, 1 / inputs.scales),
            intercept=offsets[:, 0] - offsets[:, 1:] @ inputs.covariate_means,
            covariate_coef=offsets[:, 1:],
            covariate_means=inputs.covariate_means,
        )

    def partial_correlations(self) -> sparse.coo_array:
        """The weight -L_ij / sqrt(L_ii L_jj) of each undirected edge, above the diagonal."""
        scale = sparse.diags_array(self.precision.diagonal() ** -0.5)
        return sparse.triu(-scale @ self.precision @ scale, k=1, format="coo")


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in an order in which parents come first."""

    layers: tuple[Given | Component, ...]

    def __getitem__(self, name: str) -> Given | Component:
        return self.layers[self.names.index(name)]

    def component(self, name: str) -> Component:
        return next(layer for layer in self.components if layer.name == name)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self.layers)

    @property
    def components(self) -> tuple[Component, ...]:
        return tuple(layer for layer in self.layers if isinstance(layer, Component))

    def weights(self, component: Component) -> dict[str, sparse.csr_array]:
        """The weights of a component, split by parent."""
        if len(component.parents) == 1:
            return {component.parents[0]: component.weights}
        ends = np.cumsum([0, *(len(self[name].columns) for name in component.parents)])
        return {
            name: component.weights[:, ends[k] : ends[k + 1]]
            for k, name in enumerate(component.parents)
        }

    def edge_weights(self, component: Component, parent: str) -> sparse.coo_array:
        """The direct effect of one deviation of a parent, in the child's conditional deviations.

        For a CGGM on standardised columns this is -T_ij / sqrt(L_jj). Rows are children.
        """
        diagonal = component.precision.diagonal()
        rows = component.model.per_unit(diagonal) * diagonal**0.5
        return in_units(self.weights(component)[parent], rows, self[parent].scales).tocoo()

    def children(self, name: str) -> list[Component]:
        return [component for component in self.components if name in component.parents]

    def acting(self, name: str) -> np.ndarray:
        """The columns of a layer from which a directed edge leaves."""
        tails = [self.weights(child)[name].indices for child in self.children(name)]
        return np.unique(np.concatenate([np.empty(0, int), *tails]))

    def ancestral(self, names: Collection[str]) -> set[str]:
        """The named layers and all their ancestors."""
        found = set(names)
        for component in reversed(self.components):
            if component.name in found:
                found.update(component.parents)
        return found

    def modelling(self, names: Collection[str]) -> "Network":
        """The network in which only the named layers are modelled, and the others are given."""
        return Network(tuple(la if la.name in names else la.given() for la in self.layers))

    def replacing(self, layers: Mapping[str, Given | Component]) -> "Network":
        return Network(tuple(layers.get(layer.name, layer) for layer in self.layers))


class Equation:
    """A component made ready for arithmetic. It lives for one calculation and is never stored."""

    def __init__(self, network: Network, component: Component) -> None:
        self.network = network
        self.component = component
        self.weights = network.weights(component)
        self.factor = Factor(component.precision)

    def mean(self, values: Values, covariates: np.ndarray) -> np.ndarray:
        """The mean of each sample, given its parents."""
        component = self.component
        mean = component.intercept + covariates @ component.covariate_coef.T
        if self.weights:
            push = sum(
                _times(weights, values[name], self.network[name].means)
                for name, weights in self.weights.items()
            )
            mean += self.spread(np.asarray(push)).T
        return mean

    def direct(self, parent: str) -> sparse.csr_array:
        """L B, which is -T' in p(y | x) ~ exp(-y'Ly/2 - x'Ty)."""
        return self.component.model.natural(self.component.precision, self.weights[parent])

    def spread(self, push: np.ndarray) -> np.ndarray:
        """Apply the symmetric matrix that turns the weights into B."""
        return self.component.model.spread(self.factor, push)


def _times(weights: sparse.csr_array, values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """``weights @ values.T`` with gaps as means, widening only a block of used columns at once."""
    used, position = np.unique(weights.indices, return_inverse=True)
    packed = sparse.csr_array(
        (weights.data, position, weights.indptr), shape=(weights.shape[0], len(used))
    )
    product = np.empty((weights.shape[0], len(values)))
    step = max(1, _BLOCK_CELLS // max(1, len(used)))
    for start in range(0, len(values), step):
        block = values[start : start + step, used]
        product[:, start : start + step] = packed @ np.where(gaps_in(block), means[used], block).T
    return product
