"""A scene's files, and the commands that are timed on them."""

import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import peers
from benchmarks.speed.processes import SAREDGE, Cost, call, inside, whole

SMALL = 256


@dataclass(frozen=True)
class Scene:
    """A square mosaic, from a seed or from the path of a real raster."""

    root: Path
    origin: int | str
    side: int
    workers: int

    @property
    def folder(self):
        return self.root / f"{Path(str(self.origin)).stem}-{self.side}"

    def sized(self, side):
        return replace(self, side=side)

    def on_one_thread(self):
        return replace(self, workers=1)

    def prepared(self, *inputs):
        """The folder, with these inputs and no output."""
        self.folder.mkdir(exist_ok=True)
        for path in (self.folder / name for name in inputs):
            if not path.exists():
                whole(call("write", str(path), self.side, self.origin))
        for path in self.folder.glob("out.*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return str(self.folder)

    def command(self, case, *flags, **environment):
        """The command line, as a whole process."""
        self.prepared(*case.inputs)
        first, *others = case.paths(self.folder)
        output = [self.folder / case.output] if case.output else []
        if case.reads_images:
            files = [first, *others, *output]
        else:
            files = [first, *output, *(f"--image={image}" for image in others)]
        settings = (_flag(*item) for item in (case.settings | {"workers": self.workers}).items())
        return whole([*SAREDGE, case.command, *files, *settings, *flags], **environment)

    def warm_up(self, case):
        """Compile what one tile needs, and what several do."""
        self.sized(SMALL).command(case, *(["--tile=128"] if case.command != "plot" else []))

    def python(self, case, lazy):
        """The call alone. In memory it runs on one thread, as the peers do."""
        folders = self.prepared(*case.inputs), self.sized(SMALL).prepared(*case.inputs)
        times, peak = inside("feature", case, *folders, lazy, self.workers if lazy else 1)
        return Cost(*times, peak)

    def peer_python(self, name, lazy):
        times, peak = inside("peer", name, self.prepared("image.zarr"), lazy, self.workers)
        return Cost(*times, peak)

    def peer_command(self, name, where):
        folder = self.prepared("image.zarr")
        files = f"{folder}/image.zarr/backscatter", f"{folder}/out.zarr"
        return whole([sys.executable, "-m", "benchmarks.peers", name, where, *files, self.workers])

    def touzi(self):
        return self._orfeo(peers.touzi_command, "tiled.tif", "out.tif")

    def mean_shift(self):
        return self._orfeo(peers.mean_shift_command, "decibels.tif", "out.shp")

    def _orfeo(self, command_of, source, output):
        command = command_of(self.folder / source, self.folder / output)
        if not shutil.which(command[0]):
            return "not installed"
        self.prepared(source)
        return whole(command, ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=str(self.workers))


def _flag(name, value):
    return f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
