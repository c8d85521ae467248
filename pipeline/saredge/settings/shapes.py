"""Geometries that are given in Python as a setting's value."""

from hashlib import sha256
from typing import Any

PREFIX = "geometry:"
"""How the text that stands for them in a record begins."""


class Shapes:
    """Geometries as WKB, with their CRS if they have one. They print as their digest."""

    def __init__(self, given: Any) -> None:
        """Take a GeoDataFrame, a GeoSeries, or a geometry of shapely or odc-geo."""
        import shapely

        held = getattr(given, "geom", getattr(given, "geometry", given))
        shapes = [held] if isinstance(held, shapely.Geometry) else list(held)
        self.wkb: list[bytes] = [
            shapely.to_wkb(s, output_dimension=2) for s in shapes if s is not None
        ]
        crs = getattr(given, "crs", None)
        # A code where there is one, since the WKT can change with PROJ's version.
        self.crs = (f"EPSG:{code}" if (code := crs.to_epsg()) else crs.to_wkt()) if crs else None

    @staticmethod
    def takes(value: Any) -> bool:
        return hasattr(type(value), "geom_type")

    def __str__(self) -> str:
        return PREFIX + sha256(b"".join([(self.crs or "").encode(), *self.wkb])).hexdigest()[:16]
