"""What a tile shows of an example, as arrays from 0 to 1."""

import numpy as np

_SIDE = 64
_RANGE_DB = 40
_TRACE_SAMPLES = 384


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / max(float(np.quantile(abs(samples), 0.99)), float(abs(samples).max()) / 4, 1e-30)


def spectrogram(samples: np.ndarray) -> np.ndarray:
    """Time runs to the right, and frequency upwards."""
    size = 16 if len(samples) <= 256 else 48
    samples = _unit(samples[: 32 * size])
    starts = np.linspace(0, len(samples) - size, 2 * _SIDE).astype(int)
    frames = samples[starts[:, None] + np.arange(size)] * np.hanning(size + 2)[1:-1]
    level = 20 * np.log10(abs(np.fft.fftshift(np.fft.fft(frames, _SIDE), 1)) + 1e-9)
    return np.asarray((1 + (level - max(level.max(), -_RANGE_DB)) / _RANGE_DB).clip(0).T[::-1])


def constellation(samples: np.ndarray) -> np.ndarray:
    """A two-dimensional histogram of I and Q."""
    samples, side = _unit(samples), _SIDE if len(samples) > 512 else _SIDE * 5 // 8
    counts = np.histogram2d(-samples.imag, samples.real, side, [(-1.2, 1.2)] * 2)[0]
    return np.asarray(np.sqrt(counts / max(counts.max(), 1)))


def amplitude_and_frequency(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    samples = _unit(samples)[:_TRACE_SAMPLES]
    steps = samples[1:] * samples[:-1].conj()
    frequency = np.angle(steps) * (abs(steps) > 0.05)  # zero in gaps, where the phase is noise
    reach = max(1.3 * float(np.quantile(abs(frequency), 0.95)), 0.1)
    return (abs(samples) / 1.2).clip(0, 1), (0.5 + frequency / reach / 2).clip(0, 1)
