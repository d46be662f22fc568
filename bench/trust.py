"""How far answers and explanations can be trusted, on seeded signals. Nothing here is timed."""

import argparse
from collections import Counter

import numpy as np
import torch
from scipy import stats

import amclib
from amclib.labels import LABELS, WINDOW
from amclib.models.model import Model
from amclib.synth.channel import add_noise
from amclib.synth.draw import Draw
from amclib.synth.modulators import modulate
from amclib.synth.pool import OUTLIER, Pool

SIGNALS = [label for label in LABELS if label != "noise"]


def auroc(score: np.ndarray, right: np.ndarray) -> float:
    return stats.mannwhitneyu(score[right], score[~right]).statistic / (right.sum() * (~right).sum())


def labelled(pool: Pool, rows: int, windows: int, snr_db: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    iq, classes = pool.batch(rows, windows * WINDOW, snr_db)
    return iq[classes != OUTLIER].numpy(), classes[classes != OUTLIER].numpy()


def accuracy(model: Model, pool: Pool) -> None:
    print("Likeliest label right, by SNR over the whole band, with every impairment")
    for windows in (1, 4, 32):
        cells = []
        for snr_db in (-6, 0, 6, 12, 20):
            iq, truth = labelled(pool, 3000, windows, snr_db)
            cells.append(f"{snr_db} dB {np.mean(model.classify(iq).argmax(1) == truth):.0%}")
        iq, truth = labelled(pool, 6000, windows)
        probabilities = model.classify(iq)
        confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
        error = abs(np.bincount((confidence * 10).astype(int), confidence - right)).sum() / len(right)
        print(f"  {windows:2} windows: {', '.join(cells)}; calibration error {error:.3f}")
    iq, truth = labelled(pool, 6000, 32, 12)
    pairs = Counter(zip((LABELS[n] for n in truth), model.answers(model.classify(iq)), strict=True))
    misses = [(count / np.sum(truth == LABELS.index(a)), a, b) for (a, b), count in pairs.items() if a != b]
    print("  worst at 12 dB:", ", ".join(f"{a} as {b} {share:.0%}" for share, a, b in sorted(misses)[:-7:-1]))


def reliability(model: Model, pool: Pool) -> None:
    print("AUROC for right against wrong, from -8 to 50 dB")
    for windows in (1, 8, 32):
        iq, truth = labelled(pool, 1000, windows)
        found, confidence = amclib.explain(model, iq), model.classify(iq).max(1)
        right, both = found.targets == truth, (found.reliability * confidence) ** 0.5
        figures = (auroc(score, right) for score in (found.reliability, confidence, both))
        print(
            "  {:2} windows, {:.0%} right: reliability {:.3f}, confidence {:.3f}, both {:.3f}".format(
                windows, right.mean(), *figures
            )
        )


def bursts(model: Model, draw: Draw) -> None:
    print("Positive score on a burst that fills a quarter of 32 windows, at 15 dB")
    on = (np.arange(4096) >= 1500) & (np.arange(4096) < 2524)
    clean = torch.cat([modulate(label, draw.fork(2), 4096) for label in SIGNALS]) * torch.from_numpy(on)
    iq = add_noise(clean, draw.fork(len(clean)), 15).numpy()
    for method in ("saliency", "integrated_gradients", "deeplift", "lime", "shap"):
        positive = amclib.explain(model, iq, method).scores.clip(0).sum(1)
        shares = positive[:, on].sum(1) / positive.sum(1)
        print(f"  {method:21} mean {shares.mean():.0%}, least {shares.min():.0%}")


def guidance(models: dict[str, Model], pool: Pool) -> None:
    print("Right at 12 dB, first pass / second pass, with 40% of each frame spoilt")
    for windows in (1, 8):
        iq, truth = labelled(pool, 2000, windows, 12)
        iq, truth = iq[truth != LABELS.index("noise")], truth[truth != LABELS.index("noise")]
        iq /= np.mean(abs(iq) ** 2, 1, keepdims=True) ** 0.5
        rng, length = np.random.default_rng(0), iq.shape[1]
        spoilt = (np.arange(length) / length - rng.uniform(0, 0.6, (len(iq), 1))) % 1 < 0.4
        other = np.roll(iq, 1, 0) * np.exp(0.3j * np.pi * np.arange(length))
        frames = {
            "clean": iq,
            "blank": iq * ~spoilt,
            "noise": np.where(spoilt, Draw(0, len(iq)).noise(length).numpy(), iq),
            "interference": iq + other * spoilt,
        }
        for name, model in models.items():
            cells = []
            for kind, samples in frames.items():
                found = amclib.explain(model, samples)
                first, second = np.mean(found.targets == truth), np.mean(found.second_pass.argmax(1) == truth)
                cells.append(f"{kind} {first:.1%} / {second:.1%}")
            print(f"  {windows} windows, {name}: {', '.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "reliability", "bursts", "guidance"])
    parser.add_argument("models", nargs="*", default=[""], help="model files; guidance compares several")
    args = parser.parse_args()
    models = {path or "shipped": amclib.load_model(path) for path in args.models}
    pool, first = Pool(seed=2**50, rows=4000), next(iter(models.values()))
    if args.part == "guidance":
        guidance(models, pool)
    elif args.part == "bursts":
        bursts(first, Draw(1))
    else:
        {"accuracy": accuracy, "reliability": reliability}[args.part](first, pool)


if __name__ == "__main__":
    main()
