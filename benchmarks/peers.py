"""What users would run in place of saredge. Each takes positive float32 intensity: edges are not 0.

The defaults give each peer its best F on simulated 4-look fields, and each is written the fastest
way that its library offers. Nothing here imports saredge, so a peer's process pays only for itself.

    python -m benchmarks.peers PEER threads|cluster INPUT.zarr OUTPUT.zarr [WORKERS]
"""

import logging
import sys
from contextlib import ExitStack

import numpy as np

TILE, DEPTH = 2048, 16
LEVELS = 32
"""Grey levels to a unit of log intensity: a byte then spans 35 dB."""
GAIN = 4096
"""OpenCV's Canny takes its gradients as int16."""


def skimage_canny(image, sigma=2.5, low=0.35, high=0.5):
    """scikit-image's Canny on log intensity."""
    from skimage.feature import canny

    return canny(np.log(image), sigma, low, high)


def opencv_canny(image, sigma=2.5, low=0.35, high=0.5):
    """Logarithm, blur and OpenCV's Canny, with thresholds in scikit-image's units."""
    cv2, logs = _opencv(), np.log(image)
    offset = 128 - LEVELS * float(logs[::16].mean())
    grey = cv2.addWeighted(logs, LEVELS, logs, 0, offset, dtype=cv2.CV_8U)
    blurred = cv2.GaussianBlur(grey, (0, 0), sigma)  # 2.7 times as fast on bytes as on floats
    return cv2.Canny(blurred, low * LEVELS, high * LEVELS, L2gradient=True)


def opencv_ratio(image, alpha=3.0, low=0.28, high=0.4):
    """The log ratio of exponentially weighted means either side, thinned, with hysteresis."""
    cv2, reach = _opencv(), round(np.log(10) * alpha)
    along = np.exp(-np.abs(np.arange(-reach, reach + 1, dtype=np.float32)) / alpha)
    before = np.append(along[:reach], np.float32(0))[None]
    after = np.ascontiguousarray(before[:, ::-1])

    def gradient(along, after, before, far_end):
        smooth = cv2.filter2D(image, -1, along)
        ratio = cv2.filter2D(smooth, -1, after, anchor=(0, 0))
        ratio /= cv2.filter2D(smooth, -1, before, anchor=far_end)
        return cv2.multiply(np.log(ratio, out=ratio), GAIN, dtype=cv2.CV_16S)

    across = gradient(along[:, None], after, before, (reach, 0))
    down = gradient(along[None], after.T, before.T, (0, reach))
    return cv2.Canny(across, down, low * GAIN, high * GAIN, L2gradient=True)


def touzi_command(source, output):
    """Orfeo ToolBox's Touzi filter. It gives a strength, and neither thins nor decides."""
    options = "-filter touzi -filter.touzi.xradius 2 -filter.touzi.yradius 2 -progress 0"
    return ["otbcli_EdgeExtraction", "-in", str(source), "-out", str(output), *options.split()]


def skimage_felzenszwalb(image, scale=100, sigma=1.5, min_size=150):
    """scikit-image's graph segmentation of log intensity, into numbered regions."""
    from skimage.segmentation import felzenszwalb

    return felzenszwalb(np.log(image), scale, sigma, min_size)


def mean_shift_command(decibels, output):
    """Orfeo ToolBox's mean shift, from dB to a shapefile. Its settings are not tuned."""
    files = ["-in", str(decibels), "-mode.vector.out", str(output)]
    options = "-spatialr 5 -ranger 3 -minsize 50 -progress 0"
    return ["otbcli_LargeScaleMeanShift", *files, *options.split()]


def _opencv():
    """On one thread, like every other tile function."""
    import cv2

    cv2.setNumThreads(1)
    return cv2


def overlapped(peer, pixels):
    """A peer under `map_overlap`, on a Dask array."""
    return pixels.map_overlap(
        lambda block: peer(block).view(np.uint8), DEPTH, "none", meta=np.empty((0, 0), np.uint8)
    )


def zarr_to_zarr(peer, where, source, output, workers):
    import dask.array as da

    edges = overlapped(peer, da.from_zarr(source, chunks=TILE))
    with ExitStack() as stack:
        scheduler = stack.enter_context(_client(workers, stack)) if where == "cluster" else where
        job = edges.to_zarr(output, compute=False)
        job.compute(scheduler=scheduler, num_workers=workers)


def _client(workers, stack):
    from distributed import Client, LocalCluster

    private = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=private,
        silence_logs=logging.ERROR,
    )
    return Client(stack.enter_context(cluster))


if __name__ == "__main__":
    name, where, source, output, *count = sys.argv[1:]
    zarr_to_zarr(globals()[name], where, source, output, int(count[0]) if count else 2)
