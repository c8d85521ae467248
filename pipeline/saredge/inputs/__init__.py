"""From the user's files and arrays to one scene of aligned bands.

- `image`: opens the inputs, chooses their bands and joins the packages below
- `formats`: files and arrays as planes of stored values
- `radiometry`: stored values as power
- `mosaics`: scenes of different extents as one band
- `masks`: the pixels that count
"""
