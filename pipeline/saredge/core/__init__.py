"""What every part shares: boxes, scenes, sample windows, layers and the detector protocol.

In reading order: `geometry`, `scene`, `sampling`, `layers`, `detector`, `limits`, `stopping`,
`labels` (of dates) and `sizes`.
"""
