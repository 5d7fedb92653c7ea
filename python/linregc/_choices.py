"""The words that each option accepts, for type checkers."""

from typing import Literal

LogisticCovariance = Literal["auto", "classical", "hc0", "hc1", "hac", "HC0", "HC1", "HAC"]
RobustCovariance = Literal["auto", "hc0", "hc1", "hac", "HC0", "HC1", "HAC"]
GroupCovariance = Literal[
    "auto", "classical", "hc0", "hc1", "hc2", "hc3", "HC0", "HC1", "HC2", "HC3"
]
Covariance = Literal[GroupCovariance, "hac", "HAC"]
Family = Literal["gaussian", "binomial", "poisson", "negative_binomial", "gamma", "tweedie"]
PenalisedFamily = Literal[Family, "multinomial"]
Link = Literal["identity", "log", "logit", "probit", "cloglog"]
ResidualKind = Literal["response", "pearson", "deviance"]
WeightKind = Literal["relative", "frequency"]
# What to do about a row with a null: when fitting or scoring, and when predicting.
RaiseOrDrop = Literal["raise", "drop"]
RaiseOrNan = Literal["raise", "nan"]
IntervalKind = Literal["observation", "mean"]
Order = Literal["cyclic", "random"]
StopReason = Literal["converged", "loss_threshold", "max_epochs"]
