"""The graphical lasso: a layer with no inputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from chaingraph.errors import Notices, check_whole
from chaingraph.gaussian.estimators import validation
from chaingraph.gaussian.estimators.base import LayerEstimator
from chaingraph.gaussian.limits import check_outputs
from chaingraph.gaussian.model.network import Given
from chaingraph.gaussian.solver.problem import Penalty, Problem
from chaingraph.tables.prepare.covariance import refuse_matrix


@dataclass(eq=False, repr=False, kw_only=True)
class GraphicalLasso(LayerEstimator):
    """A sparse precision matrix L: the network of direct associations among columns.

    Minimises ``-logdet L + tr(S L) + alpha * sum(|L_ij|, i != j)``, with S the correlation matrix.

    Parameters
    ----------
    alpha
        A threshold on the correlation scale; or a symmetric matrix of one penalty an edge, in which
        0 forces the edge and ``inf`` forbids it. A DataFrame is matched by name.
    tol
        The fit stops once no optimality condition is violated by more than this.
    max_iter
        The most sweeps over the columns. A fit that stops short of ``tol`` warns.
    standardize
        With False, S is the covariance, and ``alpha`` and ``kkt_`` are in its units.

    Attributes
    ----------
    precision_, covariance_, intercept_
        L, its inverse and the means, in the data's units.
    n_samples_, log_likelihood_
        The samples of the fit, and their summed log-likelihood.
    kkt_, converged_, n_iter_
        The largest violation, whether it is within ``tol``, the sweeps.
    certifies_
        The fit that those describe; see ``GaussianChainGraph`` for the one exception.

    Examples
    --------
    >>> Y = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
    >>> cg.GraphicalLasso(alpha=0.6).fit(Y).precision_[0] != 0
    array([ True,  True, False])
    """

    alpha: ArrayLike = 0.2

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to samples x columns without gaps; ``y`` is ignored.

        Returns
        -------
        self

        Examples
        --------
        >>> Y = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
        >>> cg.GraphicalLasso().fit(Y).converged_
        True
        """
        values, notices = validation.features(self, X, fitting=True), Notices()
        check_outputs(values.shape[1], "X")
        refuse_matrix(pd.DataFrame(values, copy=False), "Call fit_covariance in place of fit.")
        validation.look_over("X", X, values, notices)
        outputs = self._view(values)
        validation.refuse_constant(outputs.constant, validation.names(X, outputs.n_columns))
        return self._fit(Problem(None, outputs.whole()), X, outputs.means, outputs.scales, notices)

    def fit_covariance(self, covariance: ArrayLike, n_samples: int) -> Self:
        """Fit to a covariance or correlation matrix of ``n_samples`` samples, with means of zero.

        The matrix is used as it is. The sample size enters only ``log_likelihood_``, by which
        penalties can be compared.

        Returns
        -------
        self

        Examples
        --------
        >>> fit = cg.GraphicalLasso(alpha=0.2).fit_covariance([[1, 0.5], [0.5, 1]], 100)
        >>> fit.covariance_.round(2)
        array([[1. , 0.3],
               [0.3, 1. ]])
        """
        check_whole("n_samples", n_samples, 2)
        matrix = validation.covariance(self, covariance)
        scales = np.sqrt(matrix.diagonal()) if self._scaled() else np.ones(len(matrix))
        problem = Problem.from_covariance(matrix / np.outer(scales, scales), n_samples)
        return self._fit(problem, covariance, np.zeros(len(matrix)), scales, Notices())

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log-likelihood of the rows of ``X``.

        Returns
        -------
        float

        Examples
        --------
        >>> Y = np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1)
        >>> cg.GraphicalLasso().fit(Y).score(Y) > cg.GraphicalLasso(alpha=1).fit(Y).score(Y)
        True
        """
        check_is_fitted(self)
        values = validation.features(self, X, fitting=False)
        return self._mean_log_likelihood(values - self.intercept_)

    def _fit(
        self, problem: Problem, table: object, means: np.ndarray, scales: np.ndarray, said: Notices
    ) -> Self:
        names = validation.names(table, problem.n_outputs)
        alpha, weights = validation.penalty("alpha", self.alpha, names)
        layer, offsets = Given("outputs", self._features(), means, scales), np.c_[means / scales]
        fit = self._solve(problem, Penalty(0.0, alpha, None, weights), layer, offsets, said)
        self.n_samples_ = problem.n
        constant = np.log(2 * np.pi * scales**2).sum()
        self.log_likelihood_ = float(-problem.n / 2 * (fit.loss + constant))
        return self
