"""The settings as type checkers see them. tests/settings/keywords.py writes this file."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict


class InputSettings(TypedDict, total=False):
    units: Literal["intensity", "amplitude", "db", "linear"] | None
    variable: Sequence[str] | None
    band: Sequence[Any] | int | None
    nodata: float | None
    mask: Any


class StackSettings(TypedDict, total=False):
    each: str | None


class RunSettings(TypedDict, total=False):
    tile: int | None
    overwrite: bool
    dry_run: bool
    zarr_format: int


class ClusterSettings(TypedDict, total=False):
    workers: int | None
    scheduler: Any
    wait: float


class RasterSettings(InputSettings, StackSettings, RunSettings, ClusterSettings, total=False): ...


class MethodSettings(TypedDict, total=False):
    method: Literal["context", "relaxation", "zero-crossing", "ratio", "sobel", "kirsch", "nevatia"]
    scale: float | None
    sensitivity: float
    tune: bool
    looks: float | None
    layers: Sequence[str]


class ContextSettings(TypedDict, total=False):
    evidence: Literal["learned", "facet", "cubic"] | None
    context: bool
    window: int | None
    prior: float | None
    decision_offset: float | None
    clamp_min: float
    clamp_max: float
    power: float
    run_in: int | None


class RelaxationSettings(TypedDict, total=False):
    relaxation: Literal["none", "probabilistic", "dictionary", "dictionary-clean"]
    iterations: int
    join: int | None
    fragment: int | None
    quadruplets: Literal["steps", "pixels"]
    delta: float | None
    k: float | None
    k_straight: float | None
    rho: Sequence[float] | float | str | None
    noise_rho: Sequence[float] | float | str | None
    signal_variance: float | None
    noise_variance: float | None


class OperatorSettings(TypedDict, total=False):
    thin: bool
    crossing_radius: float


class Settings(
    RasterSettings,
    MethodSettings,
    ContextSettings,
    RelaxationSettings,
    OperatorSettings,
    total=False,
): ...


class EvidenceSettings(TypedDict, total=False):
    scale: float | None
    sensitivity: float


class SegmentSettings(RasterSettings, EvidenceSettings, total=False): ...


class RegionOptions(TypedDict, total=False):
    min_area: int
    layers: Sequence[str]


class RegionSettings(SegmentSettings, RegionOptions, total=False): ...


class WaterOptions(TypedDict, total=False):
    min_area: int
    threshold: float | None
    layers: Sequence[str]


class WaterSettings(SegmentSettings, WaterOptions, total=False): ...


class ReplaceSettings(TypedDict, total=False):
    overwrite: bool


class DateSettings(TypedDict, total=False):
    date: Any


class EvaluationSettings(TypedDict, total=False):
    window: int
    thinness: Literal["one-pixel", "two-pixel"]
    location_depth: int
    location_snr: float
    tolerance: float
    border: int
    tile: int


class EvaluateCall(
    ClusterSettings, InputSettings, ReplaceSettings, DateSettings, EvaluationSettings, total=False
): ...


class LineSettings(TypedDict, total=False):
    min_length: float
    min_contrast: float
    merge: bool
    simplify: float
    gap: int
    tile: int


class LinesCall(ClusterSettings, ReplaceSettings, LineSettings, total=False): ...


class PolygonSettings(TypedDict, total=False):
    simplify: float
    tile: int


class PolygonsCall(ClusterSettings, ReplaceSettings, PolygonSettings, total=False): ...


class PlotSettings(DateSettings, total=False):
    window: Sequence[int] | int | str | None
    size: int


class PlotCall(ClusterSettings, InputSettings, ReplaceSettings, PlotSettings, total=False): ...
