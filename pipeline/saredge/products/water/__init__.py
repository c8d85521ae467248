"""Water: the dark, smooth regions, dissolved.

In reading order: `surroundings` (local means), `steps` (the graph as steps in brightness), `seeds`
(what is certainly water), `classify` (the rest) and `bodies` (their labels and area).
"""
