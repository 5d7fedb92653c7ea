"""Prices motor insurance: how often a policy claims, times how much a claim costs.

It simulates a raw table of policies, so the true price of each is known. Needs pandas, and the
extra `formula`.
"""

from __future__ import annotations

import linregc
import numpy as np
import pandas as pd

POLICIES = 100_000
REGION_RISK = {"city": 1.4, "country": 0.8, "town": 1.0}


def simulate(rng: np.random.Generator) -> pd.DataFrame:
    policies = pd.DataFrame(
        {
            "age": rng.integers(18, 85, POLICIES),
            "region": rng.choice(list(REGION_RISK), POLICIES),
            "car_value": rng.lognormal(9.8, 0.5, POLICIES).round(-2),
            "years": rng.uniform(0.1, 1, POLICIES),  # for which the policy was in force
        }
    )
    rate = 0.1 * policies["region"].map(REGION_RISK) * np.exp(((policies["age"] - 55) / 40) ** 2)
    severity = 15 * np.sqrt(policies["car_value"])
    claims = rng.poisson(rate * policies["years"])
    cost = rng.gamma(2 * claims, severity / 2)
    return policies.assign(claims=claims, cost=cost, true_price=rate * severity)


def main() -> None:
    policies = simulate(np.random.default_rng(0))

    frequency = linregc.glm(
        "claims ~ cr(age, df=5) + region", policies, family="poisson", exposure="years"
    )
    print(frequency.summary(), end="\n\n")

    # The mean of several claims varies less than one claim does, so their number is its weight.
    severity = linregc.glm(
        "I(cost / claims) ~ log(car_value)",
        policies[policies["claims"] > 0],
        family="gamma",
        sample_weight="claims",
    )
    print(severity.summary(), end="\n\n")

    policies["price"] = frequency.predict(policies, exposure=1) * severity.predict(policies)
    print("The price of a year's cover:")
    print(policies.groupby("region")[["price", "true_price"]].mean().round().to_string())
    income = (policies["price"] * policies["years"]).sum()
    print(f"\npremiums over the cost of claims: {income / policies['cost'].sum():.3f}")


if __name__ == "__main__":
    main()
