"""Scenes on one lattice of pixels, as one band for each polarisation.

- `layout`: where each input lies, and which band each of its planes joins
- `alignment`: the refusal of inputs on other lattices
- `kinds`: which of many scenes are surveyed
- `vrt`: the frames of a VRT as scenes
- `scenes`: the scenes of one band, found by place
- `joins`: what sample windows show of the step between two scenes
- `gains`: a constant gain for each scene, from all joins
- `blending`: a window of the mosaic, with what is left of each step spread out
- `lazy`: the same as a Dask array
- `bands`: joins these steps
"""
