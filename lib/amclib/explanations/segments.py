"""Attention windows: runs of samples with similar scores."""

import heapq

import numpy as np

_SHORTEST = 4
_MOST_SEGMENTS = 48
_WEIGHTY_SHARE = 0.8


def find_segments(scores: np.ndarray) -> np.ndarray:
    """Rows of [left, right, weight] that tile the per-sample `scores`. `right` is exclusive, `weight` the mean score.

    The cut that best separates two levels is made first, for as long as a cut explains more than noise would.
    """
    totals = np.concatenate([[0], np.cumsum(scores, dtype=np.float64)])
    jitter = np.mean(np.diff(scores.astype(np.float64)) ** 2) / 2
    least_gain = max(np.log(len(scores)) * jitter, 1e-9 * np.mean(np.square(scores, dtype=np.float64)))
    shortest = max(_SHORTEST, len(scores) // 256)
    edges, cuts = [0, len(scores)], [_best_cut(totals, 0, len(scores), shortest)]
    while cuts and len(edges) <= _MOST_SEGMENTS:
        loss, left, at, right = heapq.heappop(cuts)
        if -loss <= least_gain:
            break
        edges.append(at)
        heapq.heappush(cuts, _best_cut(totals, left, at, shortest))
        heapq.heappush(cuts, _best_cut(totals, at, right, shortest))
    bounds = np.sort(edges)
    return np.stack([bounds[:-1], bounds[1:], np.diff(totals[bounds]) / np.diff(bounds)], 1).astype(np.float32)


def _best_cut(totals: np.ndarray, left: int, right: int, shortest: int) -> tuple[float, int, int, int]:
    """Minus the squared error that the cut removes, and where it lies."""
    length = right - left
    if length < 2 * shortest:
        return 0.0, left, left, right
    before = np.arange(shortest, length - shortest + 1)
    surplus = totals[left + before] - totals[left] - before * (totals[right] - totals[left]) / length
    gains = surplus**2 * length / (before * (length - before))
    return -float(gains.max()), left, left + int(before[gains.argmax()]), right


def weighty(segments: np.ndarray) -> np.ndarray:
    """For each sample, whether it is in the heaviest segments, which hold most of the positive score."""
    lengths, order = (segments[:, 1] - segments[:, 0]).astype(int), np.argsort(-segments[:, 2], kind="stable")
    held = np.cumsum((lengths * segments[:, 2].clip(0))[order])
    chosen = np.zeros(len(segments), bool)
    chosen[order[: np.searchsorted(held, _WEIGHTY_SHARE * held[-1]) + 1]] = True
    return chosen.repeat(lengths)
