"""What is timed."""

from typing import NamedTuple

METHODS = ("relaxation", "zero-crossing", "ratio", "sobel", "kirsch", "nevatia")


class Case(NamedTuple):
    """A command, its settings, and the names of its inputs and its output in a scene's folder."""

    command: str
    settings: dict
    inputs: tuple[str, ...] = ("image.zarr",)
    output: str | None = "out.zarr"

    @property
    def reads_images(self):
        """Whether all its inputs are backscatter. Otherwise the first is a result."""
        return self.command in ("detect", "regions", "water")

    def paths(self, folder):
        """The inputs. `scenes` stands for every file in that folder."""
        if "scenes" in self.inputs:
            return sorted((folder / "scenes").iterdir())
        return [folder / name for name in self.inputs]


FEATURES = {
    "default": Case("detect", {}),
    "default, edges only": Case("detect", {"layers": "edges"}),
    "facet": Case("detect", {"evidence": "facet"}),
    "facet, edges only": Case("detect", {"evidence": "facet", "layers": "edges"}),
    "cubic facet": Case("detect", {"window": 5}),
    **{method: Case("detect", {"method": method}) for method in METHODS},
    "dictionary": Case("detect", {"method": "relaxation", "relaxation": "dictionary"}),
    "two bands fused": Case("detect", {}, ("image.zarr", "other.zarr")),
    "tune": Case("detect", {"tune": True}),
    "scenes": Case("detect", {}, ("scenes",)),
    "dates": Case("detect", {"each": "time"}, ("dates.zarr",)),
    "regions": Case("regions", {}),
    "regions to GeoPackage": Case("regions", {}, output="out.gpkg"),
    "water": Case("water", {}, ("coast.zarr",)),
    "water to GeoPackage": Case("water", {}, ("coast.zarr",), "out.gpkg"),
    "polygons": Case("polygons", {}, ("regions.zarr",), "out.gpkg"),
    "evaluate": Case("evaluate", {}, ("edges.zarr", "image.zarr"), None),
    "lines": Case("lines", {}, ("edges.zarr",), "out.gpkg"),
    "plot": Case("plot", {}, ("edges.zarr", "image.zarr"), "out.png"),
}

FORMATS = {
    "from sharded Zarr v3": Case("detect", {}, ("sharded.zarr",)),
    "from tiled GeoTIFF": Case("detect", {}, ("tiled.tif",)),
    "from striped GeoTIFF": Case("detect", {}, ("striped.tif",)),
    "from COG": Case("detect", {}, ("cog.tif",)),
    "from VRT": Case("detect", {}, ("mosaic.vrt",)),
    "from NetCDF": Case("detect", {}, ("image.nc",)),
    "to Zarr v3": Case("detect", {"zarr_format": 3}),
    "to COG": Case("detect", {}, output="out.tif"),
    "to GeoJSON": Case("lines", {}, ("edges.zarr",), "out.geojson"),
}

PEERS = {
    "scikit-image Canny": "skimage_canny",
    "OpenCV Canny": "opencv_canny",
    "OpenCV ratio": "opencv_ratio",
}
