"""From a STAC catalogue of backscatter to the water's area by date, and a map of the fields.

python examples/simulated_catalogue.py catalogue
python examples/water_and_fields.py catalogue/catalog.json fields.png
"""

import sys

import matplotlib.pyplot as plt
import odc.stac
import pystac

import saredge

catalogue, picture = sys.argv[1:]
items = pystac.Catalog.from_file(catalogue).get_items(recursive=True)
cube = odc.stac.load(items, bands=["vv", "vh"], chunks={"x": 2048, "y": 2048})

# One result for each date, with VV and VH fused.
water = saredge.polygons(saredge.water(cube, each="time"))
hectares = water.groupby("date")["area"].sum() / 10_000
print(hectares.round(1).to_string())

# Fields stay where they are, so all dates are fused.
fields = saredge.polygons(saredge.regions(cube, min_area=100))
print(len(fields), "regions")

figure, (series, ground) = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
hectares.plot.bar(ax=series, rot=0, ylabel="water, in hectares")
saredge.plot(fields, image=cube, ax=ground)
figure.savefig(picture)
