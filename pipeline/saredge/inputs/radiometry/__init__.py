"""From stored values to power: units, fill values and complex parts.

- `decoder`: converts a window
- `fills`: samples a band, and finds its undeclared fill and the meaning of its zeros
- `statistics`: the spread of the samples, from which `units` decides
- `complex_parts`: pairs real and imaginary bands
"""
