"""A layer with inputs, as a conditional Gaussian graphical model or as a regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from chaingraph.errors import InputError, Notices, listing
from chaingraph.gaussian.estimators import validation
from chaingraph.gaussian.estimators.base import LayerEstimator
from chaingraph.gaussian.limits import check_outputs
from chaingraph.gaussian.model.network import Given
from chaingraph.gaussian.solver.problem import Penalty, Problem


@dataclass(eq=False, repr=False, kw_only=True)
class ConditionalEstimator(LayerEstimator):
    """A layer with inputs, and a penalty for each kind of edge."""

    alpha_directed: ArrayLike = 0.15
    alpha_undirected: ArrayLike = 0.15

    _one_dimensional = False  # whether y was a vector, so that predictions are too
    _named_outputs = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples x inputs and samples x outputs without gaps, matched by position.

        Returns
        -------
        self

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> Y = X[:, :2] + np.random.default_rng(1).normal(size=(200, 2))
        >>> cg.CGGM().fit(X, Y).converged_
        True
        """
        notices = Notices()
        values = validation.features(self, X, fitting=True)
        targets = validation.targets(y, len(values))
        check_outputs(targets[0].size, "y")
        validation.note_row_order(X, y, notices)
        validation.look_over("X", X, values, notices)
        validation.look_over("y", y, targets, notices)
        inputs, outputs = self._view(values), self._view(targets.reshape(len(values), -1))
        sources = validation.names(X, inputs.n_columns)
        names = validation.names(y, outputs.n_columns)
        validation.refuse_constant(outputs.constant, names)
        if inputs.constant.any():
            notices.add(f"Constant inputs have no edges: {listing(sources[inputs.constant])}.")
        directed = validation.penalty("alpha_directed", self.alpha_directed, names, sources)
        undirected = validation.penalty("alpha_undirected", self.alpha_undirected, names)
        penalty = Penalty(directed[0], undirected[0], directed[1], undirected[1])
        self._one_dimensional, self._named_outputs = targets.ndim == 1, hasattr(y, "columns")
        labels = tuple(str(n) if self._named_outputs else f"y{j}" for j, n in enumerate(names))
        layer = Given("outputs", labels, outputs.means, outputs.scales)
        self._solve(Problem(inputs, outputs.whole()), penalty, layer, outputs.offsets(), notices)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of the outputs given each row of ``X``.

        Returns
        -------
        ndarray
            Samples x outputs, or a vector if ``y`` was one.

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> Y = X[:, :2] + np.random.default_rng(1).normal(size=(200, 2))
        >>> cg.CGGM().fit(X, Y).predict(X[:5]).shape
        (5, 2)
        """
        check_is_fitted(self)
        values = validation.features(self, X, fitting=False)
        means = self._equation().mean({"inputs": values}, np.empty((len(values), 0)))
        return means[:, 0] if self._one_dimensional else means

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The mean log-likelihood of the rows of ``y`` given those of ``X``.

        Returns
        -------
        float

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(200, 3))
        >>> Y = X[:, :2] + np.random.default_rng(1).normal(size=(200, 2))
        >>> cg.CGGM().fit(X, Y).score(X, Y) > cg.CGGM(alpha_directed=1).fit(X, Y).score(X, Y)
        True
        """
        means = self.predict(X).reshape(-1, len(self.intercept_))
        expected = self._layer.columns if self._named_outputs else None
        targets = validation.targets(y, len(means), expected)
        if targets.size != means.size:
            raise InputError(
                f"y has {targets.size // len(means)} columns, but the fit has {means.shape[1]}."
            )
        return self._mean_log_likelihood(targets.reshape(means.shape) - means)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        # ``score`` is a log-likelihood, so scikit-learn must not hold it to a floor for R squared.
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags(poor_score=True)
        return tags


class CGGM(ConditionalEstimator):
    """A network among outputs y and the direct effects of inputs x on it.

    With p(y | x) proportional to exp(-y'Ly/2 - x'Ty) and S the correlations, it minimises::

        -logdet L + tr(Syy L) + 2 tr(Sxy' T) + tr(L^-1 T' Sxx T)
            + alpha_undirected * sum(|L_ij|, i != j) + 2 * alpha_directed * sum(|T_ij|)

    Parameters
    ----------
    alpha_directed, alpha_undirected
        Thresholds on the correlation scale; or matrices of one penalty an edge (outputs x inputs;
        symmetric outputs x outputs), in which 0 forces the edge and ``inf`` forbids it. A DataFrame
        is matched by name.
    tol
        The fit stops once no optimality condition is violated by more than this.
    max_iter
        The most sweeps over the outputs. A fit that stops short of ``tol`` warns.
    standardize
        With False, S is the covariance, and penalties and ``kkt_`` are in its units.

    Attributes
    ----------
    precision_, covariance_
        L and its inverse. All fitted matrices are in the data's units.
    direct_
        -T', a sparse array of outputs x inputs.
    coef_, intercept_
        The regression of y on x that follows, with ``coef_`` = L^-1 ``direct_``.
    kkt_, converged_, n_iter_
        The largest violation, whether it is within ``tol``, the sweeps.
    certifies_
        The fit that those describe; see ``GaussianChainGraph`` for the one exception.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> Y = X[:, :2] + np.random.default_rng(1).normal(size=(200, 2))
    >>> cg.CGGM().fit(X, Y).direct_.toarray() != 0
    array([[ True, False, False],
           [False,  True, False]])
    """


class MRCE(ConditionalEstimator):
    """Sparse regression coefficients B, and a network among the residuals with precision L.

    On standardised columns it minimises::

        -logdet L + tr(S_residual L) + alpha_undirected * sum(|L_ij|)
            + 2 * alpha_directed * sum(|B_ij|)

    The diagonal of L is penalised too: otherwise there is no minimum once inputs outnumber
    samples. The objective is not convex, and the fit is a stationary point: the one reached from
    the better of B = 0 and separate lassos.

    Parameters
    ----------
    alpha_directed, alpha_undirected
        Numbers; or matrices of one penalty an edge, as for ``CGGM``. With a matrix, the diagonal of
        L takes the median of its positive, finite entries.
    tol
        The fit stops once no condition for a stationary point is violated by more than this.
    max_iter
        The most turns between B and L. A fit that stops short of ``tol`` warns.
    standardize
        With False, columns are only centred.

    Attributes
    ----------
    coef_, intercept_
        B, outputs x inputs, and the intercepts, in the data's units.
    precision_, covariance_
        L and its inverse.
    direct_
        L B, the direct effects of the same distribution written as a CGGM.
    kkt_, converged_, n_iter_
        The largest violation, whether it is within ``tol``, the turns.
    certifies_
        The fit that those describe; see ``GaussianChainGraph`` for the one exception.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> Y = X[:, :2] + np.random.default_rng(1).normal(size=(200, 2))
    >>> cg.MRCE(alpha_directed=0.3).fit(X, Y).coef_ != 0
    array([[ True, False, False],
           [False,  True, False]])
    """

    _layer_model = "mrce"
