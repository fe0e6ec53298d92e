"""What the estimators of one layer share: the fit that they hold, and the views of it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from chaingraph.errors import Notices, check_flag, check_number, check_whole
from chaingraph.gaussian.limits import explaining_memory
from chaingraph.gaussian.model.network import Component, Equation, Given, Network
from chaingraph.gaussian.model.summary import RETURNED
from chaingraph.gaussian.solver.ascent import shortfall
from chaingraph.gaussian.solver.columns.inputs import Inputs
from chaingraph.gaussian.solver.problem import Penalty, Problem, Solution


class Displayed(BaseEstimator):
    """An estimator that a notebook shows as a picture, once it is fitted."""

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        from chaingraph.report.notebook import with_display

        return with_display(self, super()._repr_mimebundle_(**options))

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")


@dataclass(eq=False, repr=False, kw_only=True)
class LayerEstimator(Displayed):
    """Outputs that are Gaussian given the inputs, held as a sparse network of those two layers."""

    tol: float = 1e-4
    max_iter: int = 1000
    standardize: bool = True

    _layer_model = "cggm"

    @cached_property
    def precision_(self) -> np.ndarray:
        """The precision matrix L of the outputs given the inputs."""
        return self._layer.precision.toarray()

    @property
    def covariance_(self) -> np.ndarray:
        """The inverse of ``precision_``, computed on demand."""
        return self._equation().factor.solve(np.eye(len(self.intercept_)))

    @property
    def direct_(self) -> sparse.csr_array:
        """The direct effects L B, outputs by inputs."""
        return self._layer.model.natural(self._layer.precision, self._layer.weights)

    @property
    def coef_(self) -> np.ndarray:
        """The regression coefficients B, outputs by inputs. Dense, so computed on demand."""
        return self._equation().spread(self._layer.weights.toarray())

    @property
    def intercept_(self) -> np.ndarray:
        """The mean of the outputs where every input is zero."""
        return self._layer.intercept

    @property
    def notices(self) -> tuple[str, ...]:
        """What the last fit warned about."""
        return getattr(self, "_notices", ())

    @property
    def _layer(self) -> Component:
        return self._network.components[0]

    def _equation(self) -> Equation:
        return Equation(self._network, self._layer)

    def _solve(
        self, problem: Problem, penalty: Penalty, outputs: Given, offsets: np.ndarray, said: Notices
    ) -> Solution:
        """Solve, and hold the solution in the data's units."""
        check_number("tol", self.tol, above=0)
        check_whole("max_iter", self.max_iter, 1)
        tol = self.tol if self.standardize else self.tol * _smallest_unit(problem)
        blank = outputs.modelled(("inputs",), problem.n_inputs, self._layer_model)
        with explaining_memory():
            solution = blank.model.solve(problem, penalty, tol=tol, max_iter=self.max_iter)
        if not solution.converged:
            text = shortfall(solution, tol)
            if not self.standardize:
                text += " Columns in very different units need standardize=True."
            warnings.warn(text, ConvergenceWarning, stacklevel=3)
            said.keep([text])
        view, self._notices = problem.inputs, tuple(said)
        inputs = Given(
            "inputs", self._features() if view.n_columns else (), view.means, view.scales
        )
        self._network = Network((inputs, blank.solved(solution, view, offsets)))
        self.__dict__.pop("precision_", None)
        self._certify(solution.kkt, solution.converged, solution.n_iter, RETURNED)
        return solution

    def _certify(self, kkt: float | None, converged: bool, n_iter: int, fit: str | None) -> Self:
        self.kkt_, self.converged_, self.n_iter_, self.certifies_ = kkt, converged, n_iter, fit
        return self

    def _features(self) -> tuple[str, ...]:
        numbered = (f"x{i}" for i in range(self.n_features_in_))
        return tuple(getattr(self, "feature_names_in_", numbered))

    def _view(self, values: np.ndarray) -> Inputs:
        return Inputs([values], scales=None if self._scaled() else np.ones(values.shape[1]))

    def _scaled(self) -> bool:
        check_flag("standardize", self.standardize)
        return bool(self.standardize)

    def _mean_log_likelihood(self, residuals: np.ndarray) -> float:
        n, q = residuals.shape
        distance = np.vdot(residuals.T, self._layer.precision @ residuals.T) / n
        return float(self._equation().factor.logdet - distance - q * np.log(2 * np.pi)) / 2


def _smallest_unit(problem: Problem) -> float:
    """What ``tol`` must be multiplied by to hold on the standardised scale too.

    Otherwise any start would pass for the optimum of columns in small units.
    """
    output = problem.variances.min() ** 0.5
    source = problem.inputs.deviations[~problem.inputs.constant].min(initial=output)
    return float(min(1, output * source))
