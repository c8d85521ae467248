"""From stored values to power: units, fill values and complex parts."""
