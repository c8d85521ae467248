"""Settings of Alves and Mascarenhas's quadruplet tests and their relaxation."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from saredge.settings.base import AnyCase, CommaList, Group

Scheme = Literal["none", "probabilistic", "dictionary", "dictionary-clean"]
LONGEST_GAP = 64


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, float) else value


Correlations = Annotated[
    tuple[Annotated[float, Field(ge=-0.999, le=0.999)], ...],
    Field(min_length=1, max_length=2),
    CommaList,
    BeforeValidator(_listed),
]


class RelaxationSettings(Group):
    """relaxation method"""

    relaxation: Annotated[Scheme, AnyCase] = Field(
        "probabilistic", description="how neighbouring quadruplets revise each other's labels"
    )
    iterations: int = Field(15, ge=0, le=64, description="rounds of relaxation")
    join: int | None = Field(
        None,
        ge=0,
        le=LONGEST_GAP,
        description="longest gap from a loose end to an edge ahead that is closed, in pixels;"
        " by default 10, or 4 times --scale, and 0 for raw pixels or without relaxation",
    )
    fragment: int | None = Field(
        None,
        ge=0,
        le=2 * LONGEST_GAP,
        description="weak open contours of fewer pixels are dropped; by default twice the default"
        " of --join",
    )
    quadruplets: Annotated[Literal["steps", "pixels"], AnyCase] = Field(
        "steps", description="test the steps found at --scale, or raw pixels as the paper does"
    )
    delta: float | None = Field(
        None,
        gt=0,
        description="least contrast of an edge, Δ: in noise deviations for steps, and in dB or"
        " linear units for pixels",
    )
    k: float | None = Field(
        None, ge=1e-12, le=1e12, description="cost of missing an edge, K; derived if not given"
    )
    k_straight: float | None = Field(
        None, ge=1e-12, le=1e12, description="K of the vertical and horizontal tests, if different"
    )
    rho: Correlations | None = Field(
        None, description="the signal's correlation between neighbours: one value, or down,across"
    )
    noise_rho: Correlations | None = Field(None, description="the same for the noise")
    signal_variance: float | None = Field(
        None, gt=0, description="in the square of Δ's units; measured if not given"
    )
    noise_variance: float | None = Field(None, gt=0, description="the same for the noise")
